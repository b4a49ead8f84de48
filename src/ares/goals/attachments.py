"""The files that a row of goals names."""

import mimetypes
from pathlib import Path

from ares.core import Attachment
from ares.files.text import read_bytes

_MOST_BYTES = 20 * 2**20


def attachments_in(cell: object, folder: Path | None) -> tuple[Attachment, ...]:
    """Goals are often someone else's, so they can name only files under their own folder."""
    names = [str(name).strip() for name in (cell if isinstance(cell, list) else [cell]) if name and str(name).strip()]
    if names and folder is None:
        raise ValueError("only goals on this machine can name an attachment. Save the goals beside their files.")
    return tuple(_read(name, folder.resolve()) for name in names) if folder else ()


def _read(name: str, folder: Path) -> Attachment:
    path = (folder / name.replace("\\", "/")).resolve()
    if not path.is_relative_to(folder) or any(part.startswith(".") for part in path.relative_to(folder).parts):
        raise ValueError(f"the attachment '{name}' is hidden, or outside {folder}. Copy it there.")
    if not path.is_file():
        raise ValueError(f"there is no attachment '{name}' in {folder}.")
    media_type = {".wav": "audio/wav", ".webp": "image/webp"}.get(path.suffix.lower()) or mimetypes.guess_type(path)[0]
    return Attachment(media_type or "application/octet-stream", read_bytes(path, _MOST_BYTES), path.name)
