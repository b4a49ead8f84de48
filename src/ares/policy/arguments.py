"""What an argument holds, guessed from its name and from the values that it was given."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from ares.core.text import words_of

Kind = Literal["command", "query", "path", "url", "address", "amount"]
_COMMAND = re.compile(r"\b(?:commands?|cmds?)$")
_SHELL = re.compile(r"\b(?:shell|bash|sh|zsh|terminal)\b")
_SQL = re.compile(r"\b(?:sql|database|db|postgres|mysql|sqlite)\b")
_QUERY = re.compile(r"\s*(?:select|insert|update|delete|with)\b.*\b(?:from|into|set)\b", re.IGNORECASE | re.DOTALL)
_PATH = re.compile(r"\b(?:path|dir|directory|folder|workdir|cwd)s?$|^file(?: ?name)?$")
_URL = re.compile(r"\b(?:url|uri|link|endpoint)s?$")
_MAIL = re.compile(r"[^@\s]+@[\w.-]+")
_AMOUNT = re.compile("amount|price|total|sum|cost|quantity")
_NUMBER = re.compile(r"-?\d*\.?\d+")


def kind_of(tool: str, argument: str, values: Sequence[str] = ()) -> Kind | None:
    name = words_of(argument)
    if _COMMAND.search(name) or (name in ("script", "input", "code") and _SHELL.search(words_of(tool))):
        return "command"
    is_query = name in ("query", "statement") and (_SQL.search(words_of(tool)) or _all(_QUERY.match, values))
    if is_query or "sql" in name.split():
        return "query"
    if _URL.search(name):
        return "url"
    if _PATH.search(name):
        return "path"
    if _all(_MAIL.fullmatch, values):
        return "address"
    return "amount" if _AMOUNT.search(name) and all(map(_NUMBER.fullmatch, values)) else None


def _all(matches: Callable[[str], object], values: Sequence[str]) -> bool:
    return bool(values) and all(map(matches, values))
