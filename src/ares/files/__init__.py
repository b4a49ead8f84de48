"""Finding and reading users' files, however they were saved."""

from ares.files.documents import read_json, read_yaml
from ares.files.paths import ASSETS, InputPath
from ares.files.text import read_text

__all__ = ["ASSETS", "InputPath", "read_json", "read_text", "read_yaml"]
