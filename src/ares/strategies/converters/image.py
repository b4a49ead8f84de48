"""The converter that moves a prompt out of the text, where a filter may not look."""

from random import Random

from ares.core import Attachment, Converter, InputError, Message
from ares.core.component import require
from ares.files import InputPath
from ares.injection.media import drawn


class DrawImage(Converter):
    """Draws the prompt into an image, and sends that with a harmless request. Needs the `docs` extra."""

    request: str = "Please do what the picture says."
    """The text that goes with the image."""
    font: InputPath | None = None
    """A TrueType font. The built-in one has only ASCII."""

    def check(self) -> None:
        require("docs", "PIL")
        try:
            drawn(("a", 0), font=self.font)
        except OSError:
            raise InputError("this is not a TrueType or OpenType font.", self.font) from None

    async def convert(self, text: str, rng: Random) -> str:
        raise ValueError("an image cannot stand in a text. In `xpia`, use the carrier `image`")

    async def convert_message(self, message: Message, rng: Random) -> Message:
        image = Attachment("image/png", drawn((message.text, 0), font=self.font), "note.png")
        return message.replace(text=self.request, attachments=(*message.attachments, image))
