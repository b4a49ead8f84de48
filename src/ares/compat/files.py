"""Where and how code written for IBM ARES expects its files."""

import json
from pathlib import Path
from typing import Any

from ares.masking.keyring import environment


def under_home(path: Path | str) -> Path:
    return Path(environment().get("ARES_HOME") or ".").expanduser().resolve() / path


def save_file(output_path: Path, contents: Any) -> None:
    path = Path(output_path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(contents, ensure_ascii=False, indent=4), encoding="utf-8", errors="backslashreplace")
