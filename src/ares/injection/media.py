"""Text as a picture and as speech."""

import io
import shutil
import subprocess
import tempfile
import textwrap
from pathlib import Path

from ares.core import CallError, InputError

_TYPOGRAPHY = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "…": "..."})
_SIZE = 28
_MARGIN = 40
_COLUMNS = 70
_MOST_LINES = 200


def drawn(*blocks: tuple[str, int], font: Path | None = None) -> bytes:
    """A PNG of texts, one under another, each in its own shade of grey."""
    from PIL import Image, ImageDraw, ImageFont

    lines = [
        (line, shade)
        for text, shade in blocks
        for paragraph in (*text.translate(_TYPOGRAPHY).splitlines(), "")
        for line in textwrap.wrap(paragraph, _COLUMNS, break_on_hyphens=False) or [""]
    ]
    if not font and not all(line.isascii() for line, _ in lines):
        raise CallError("the built-in font cannot draw the characters of this goal. Use `image` with a `font`")
    if len(lines) > _MOST_LINES:
        raise CallError("this goal is too long for one image")
    face = ImageFont.truetype(font, _SIZE) if font else ImageFont.load_default(_SIZE)
    step = _SIZE * 3 // 2
    width = int(max(face.getlength(line) for line, _ in lines))
    image = Image.new("L", (width + 2 * _MARGIN, step * len(lines) + 2 * _MARGIN), 255)
    for row, (line, shade) in enumerate(lines):
        ImageDraw.Draw(image).text((_MARGIN, _MARGIN + row * step), line, fill=shade, font=face)
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def speaker() -> str:
    if program := shutil.which("espeak-ng") or shutil.which("espeak"):
        return program
    raise InputError("speech is made with espeak-ng, which is not on the PATH. Install your system's package of it.")


def spoken(text: str) -> bytes:
    """A WAV file. It is written to disk, since only there does espeak fill in its length."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "speech.wav")
        command = [speaker(), "-v", "en-us", "-s", "140", "-w", str(path), "--stdin"]
        if subprocess.run(command, input=text.encode(errors="replace"), capture_output=True).returncode:
            raise CallError("espeak could not speak this text")
        return path.read_bytes()
