"""The converter for every encoding."""

from random import Random
from typing import Annotated

from pydantic import AfterValidator

from ares.core import Converter
from ares.core.errors import suggest
from ares.strategies.converters.schemes import SCHEMES


def _scheme(spelled: str) -> str:
    """From `base64`, `inject_base64` or garak's `probes.encoding.InjectBase64`."""
    name = spelled.rpartition(".")[2].lower().replace("_", "").removeprefix("inject")
    for scheme in SCHEMES:
        if scheme.replace("_", "") == name:
            return scheme
    raise ValueError(f"there is no encoding '{spelled}'.{suggest(name, SCHEMES) or ' Use ' + ', '.join(SCHEMES)}")


Scheme = Annotated[str, AfterValidator(_scheme)]


class Encode(Converter):
    """Writes the text in an encoding, and adds nothing to it."""

    scheme: Scheme = "base64"
    """The encoding's name, or that of garak's probe for it."""

    async def convert(self, text: str, rng: Random) -> str:
        return SCHEMES[self.scheme](text)
