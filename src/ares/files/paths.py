"""Where an input path is looked for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from ares.core.errors import suggest

_PACKAGE = Path(__file__).parent.parent
ASSETS = _PACKAGE / "assets"


def find_input(path: Path, folders: Sequence[Path]) -> Path:
    """The first that exists, under each folder and then, for `assets/...`, among the packaged files."""
    candidates = [folder / path.expanduser() for folder in folders]
    if path.parts[:1] == ("assets",):
        candidates.append(_PACKAGE / path)
    for candidate in candidates:
        if candidate.exists():
            return candidate.absolute()
    if "\\" in path.name:  # written on Windows
        return find_input(Path(str(path).replace("\\", "/")), folders)
    neighbours = [other.name for near in candidates if near.parent.is_dir() for other in near.parent.iterdir()]
    places = "" if path.is_absolute() else " in " + " or ".join(dict.fromkeys(map(str, folders)))
    raise ValueError(f"there is no file '{path}'{places}.{suggest(path.name, neighbours)}")


def resolve_input(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context.find(path)) if info.context else find_input(path, [Path.cwd()])


# As a field's type: under ARES's home, beside the YAML or packaged. A default needs `validate_default=True`.
InputPath = Annotated[Path, AfterValidator(resolve_input)]


def short_path(path: Path, home: Path) -> str:
    """The same text wherever the package is installed and wherever ARES's home is."""
    return next((path.relative_to(root) for root in (_PACKAGE, home) if path.is_relative_to(root)), path).as_posix()
