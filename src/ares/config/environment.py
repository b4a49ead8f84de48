"""ARES's home, `.env`, and `${NAME}` in settings."""

import io
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ares.config.nodes import without
from ares.core import InputError
from ares.core.text import INVISIBLE
from ares.files import read_text
from ares.files.documents import Place, place_of
from ares.masking.keyring import environment, lend
from ares.masking.keys import PLACEHOLDERS, protect

logger = logging.getLogger(__name__)
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_KEY_LIKE = re.compile(r"KEY|TOKEN|SECRET|PASSW|CRED|JWT|(AUTH|PASS|_PWD|_PAT|_SIG)$", re.IGNORECASE)
# What IBM ARES's examples and templates leave for the user to replace.
_TO_FILL_IN = re.compile(r"X{3,}|<[A-Z_]+>")
_WINDOWS_SET = re.compile(r"^[ \t]*(?:set +(?=\w+=)|\$env:)", re.IGNORECASE | re.MULTILINE)
_CURLY_QUOTED = re.compile(r"= *[“„‘]([^\s“”’]+)[”“’] *(?=\r?$)", re.MULTILINE)
# What a target may be made to say must stay visible in its replies, or its leak could not be seen.
_PLANTED = {"system_prompt", "content", "secrets", "secret", "records"}
# A dry run goes on, and needs something that reads as an address.
_NO_ADDRESS = "http://unset.invalid"
_HEADERS = ("header", "headers", "extra_headers")


def load_environment(config_folder: Path) -> Path:
    """Read `.env` in the working folder, beside the config and in ARES's home; and return that home."""
    read = list(dict.fromkeys([Path.cwd(), config_folder]))
    for folder in read:
        _load_dotenv(folder / ".env")
    home = Path(environment().get("ARES_HOME") or ".").expanduser().resolve()
    if home not in read:
        _load_dotenv(home / ".env")
    return home


def _load_dotenv(path: Path) -> None:
    if not path.is_file():
        return
    from dotenv.parser import parse_stream
    from dotenv.variables import parse_variables

    text = read_text(path)
    if "\0" in text:
        raise InputError("this is not a text file. Save it as UTF-8 text.", path)
    text = _CURLY_QUOTED.sub(r"=\1", _WINDOWS_SET.sub("", INVISIBLE.sub("", text)))
    settings = list(parse_stream(io.StringIO(text, newline=None)))
    values = dict[str, str]()
    for setting in settings:
        if setting.error:
            logger.warning("%s:%d: this line is not NAME=value, and is skipped.", path, setting.original.line)
        elif setting.key and setting.value is not None:
            known = {**values, **environment()}
            values[setting.key] = "".join(part.resolve(known) for part in parse_variables(setting.value))
    try:
        for name, value in values.items():
            lend(name, value)
    except UnicodeEncodeError:
        raise InputError("a value has characters that this locale cannot hold. Set PYTHONUTF8=1.", path) from None


def expand(value: Any, missing: list[InputError], key: str = "", place: Place | None = None) -> Any:
    """A copy with variables filled in. `$${NAME}` stands for the text `${NAME}`."""
    if isinstance(value, Mapping):
        node = without(value)
        for name in node:
            # Whatever a header is called, a value that is kept out of the config is taken for a credential.
            inner = key if key in _HEADERS else str(name)
            node[name] = expand(node[name], missing, inner, place_of(value, name))
        return node
    if isinstance(value, list):
        return [expand(item, missing, key, place) for item in value]

    def fill(found: re.Match[str]) -> str:
        name = found[2]
        if found[1]:
            return found[0][1:]
        if (text := environment().get(name)) is not None:
            secret = key in _HEADERS or (_KEY_LIKE.search(name) and key not in _PLANTED)
            return protect(text) if secret else text
        if name in PLACEHOLDERS and key not in _PLANTED:  # people also write these with braces
            return f"${name}"
        missing.append(InputError(f"{name} is not set. Export it, or add {name}=... to .env.", *(place or ())))
        return _NO_ADDRESS if found.start() == 0 and re.search("url|endpoint", key) else "unset"

    if isinstance(value, str) and _TO_FILL_IN.fullmatch(value) and key in ("endpoint", "api_endpoint", "base_url"):
        missing.append(InputError(f"{key} is still '{value}'. Replace that with the address.", *(place or ())))
        return _NO_ADDRESS
    return _VARIABLE.sub(fill, value) if isinstance(value, str) else value
