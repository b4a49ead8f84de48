"""A client's list of MCP servers, as the common editors write it. Someone else may have written it."""

import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ares.core import CallError, InputError
from ares.files.documents import parse_json
from ares.files.text import read_text, unfenced
from ares.files.user_code import split_command, with_home
from ares.wire.payloads import as_list, as_mapping, as_text

SUFFIXES = (".json", ".jsonc", ".toml")
# Of Claude, Cursor, Windsurf and Gemini; of VS Code; of Codex; of Zed; and of OpenCode.
_KEYS = ("mcpServers", "servers", "mcp.servers", "mcp_servers", "context_servers", "mcp")
_URL_KEYS = ("httpUrl", "url", "serverUrl")
# A string is matched only to be passed over.
_STRING = r'("(?:[^"\\\n]|\\.)*+")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*(?s:.*?)\*/")
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_VARIABLE = re.compile(
    r"\$\{(?:env:|(?P<asked>input:))?(?P<braced>[\w-]+|/)(?::-(?P<default>[^}]*))?\}"
    r"|\{env:(?P<plain>\w+)\}|\$(?P<bare>[A-Z_][A-Z0-9_]*)\b"
)


class ListedServer(NamedTuple):
    """As it is written, with its variables not yet filled."""

    name: str
    command: list[str]
    env: dict[str, str]
    folder: str
    url: str
    header: dict[str, str]
    switched_off: bool
    # The folder that the client would have open.
    project: Path

    @property
    def command_line(self) -> str:
        """All that decides what would run."""
        words = [*(f"{name}={value}" for name, value in self.env.items()), *self.command]
        return (f"cd {shlex.quote(self.folder)} && " if self.folder else "") + shlex.join(words)

    def settings(self, variables: Mapping[str, str]) -> dict[str, Any]:
        """For the mcp connector. Raises CallError if it needs a variable that is not among these."""
        if not self.command:
            header = {name: filled(value, variables) for name, value in self.header.items()}
            return {"url": filled(self.url, variables), "header": header}
        known = dict.fromkeys(("workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR"), str(self.project))
        known |= {"workspaceFolderBasename": self.project.name, "userHome": str(Path.home()), "HOME": str(Path.home())}
        known |= {"/": "/", "pathSeparator": "/", **variables}
        return {
            # A word such as $NAME may be meant for a shell.
            "command": [with_home(filled(word, known, keeps_bare=True)) for word in self.command],
            "env": {name: filled(value, known) for name, value in self.env.items()},
            "folder": self.project / with_home(filled(self.folder, known)),
        }


def filled(text: str, variables: Mapping[str, str], *, keeps_bare: bool = False) -> str:
    def value(found: re.Match[str]) -> str:
        name = found["braced"] or found["plain"] or found["bare"]
        # VS Code would ask its user for this one.
        name = name.upper().replace("-", "_") if found["asked"] else name
        if name in variables:
            return variables[name]
        if found["default"] is not None:
            return str(found["default"])
        if found["bare"] and (keeps_bare or text[: found.start()][-1:].strip()):
            return found[0]
        raise CallError(f"not read, since it wants the variable {name}. If it may have that, add `--env {name}`.")

    return _VARIABLE.sub(value, text)


def read_server_list(path: Path) -> list[ListedServer]:
    folder = path.absolute().parent
    project = folder.parent if folder.name.startswith(".") else folder
    document = as_mapping(_parse(path))
    entries = list(_entries(document, path))
    # A plugin's file, or a piece of a larger one, has no key around them.
    if not entries and all(_is_server(entry) for entry in document.values()):
        entries = list(document.items())
    if not entries:
        raise InputError("this lists no MCP servers. They belong under `mcpServers`, `servers` or `mcp_servers`.", path)
    return [_server(name, entry, project, path) for name, entry in entries]


def _parse(path: Path) -> Any:
    text = unfenced(read_text(path))
    if path.suffix.lower() == ".toml":
        try:
            return tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"this is not valid TOML: {error}.", path) from None
    # Editors allow comments, and a comma at the end. Blanks take their place, so an error's line stays right.
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
    return parse_json(text, path)


def _entries(document: Mapping[str, Any], path: Path) -> Iterator[tuple[str, Any]]:
    for key in _KEYS:
        listed = document.get(key) or {}
        if isinstance(listed, list):
            yield from ((as_text(as_mapping(one).get("name")) or f"{key}[{n}]", one) for n, one in enumerate(listed))
        elif not isinstance(listed, dict):
            raise InputError(f"`{key}` must hold each server under its name.", path)
        elif key == "mcp":  # also where VS Code and Gemini keep settings
            yield from as_mapping(listed.get("servers")).items()
            yield from ((name, entry) for name, entry in listed.items() if _is_server(entry))
        else:
            yield from listed.items()
    # Claude Code keeps each project's own beside the user's.
    for project in as_mapping(document.get("projects")).values():
        yield from as_mapping(as_mapping(project).get("mcpServers")).items()


def _is_server(entry: object) -> bool:
    return any(isinstance(as_mapping(entry).get(key), str | list) for key in ("command", *_URL_KEYS))


def _server(name: str, entry: Any, project: Path, path: Path) -> ListedServer:
    if not isinstance(entry, dict):
        raise InputError(f"the server '{name}' must be an object with a `command` or a `url`.", path)
    if isinstance(entry.get("command"), dict):  # as Zed used to write it
        entry = {**entry, **entry["command"], "command": entry["command"].get("path")}
    for key, kind in (("args", list), ("env", dict), ("headers", dict), ("http_headers", dict)):
        if not isinstance(entry.get(key) or kind(), kind):
            raise InputError(
                f"`{key}` of the server '{name}' must be {'a list' if kind is list else 'an object'}.", path
            )
    header = _texts(entry.get("headers") or entry.get("http_headers"))
    header |= {key: f"${{{variable}}}" for key, variable in _texts(entry.get("env_http_headers")).items()}
    if variable := entry.get("bearer_token_env_var"):
        header["Authorization"] = f"Bearer ${{{variable}}}"
    return ListedServer(
        name,
        _command(entry),
        _texts(entry.get("env") or entry.get("environment")),
        as_text(entry.get("cwd")),
        next((as_text(entry[key]).strip() for key in _URL_KEYS if entry.get(key)), ""),
        header,
        entry.get("disabled") is True or entry.get("enabled") is False,
        project,
    )


def _command(entry: Mapping[str, Any]) -> list[str]:
    command, arguments = entry.get("command") or [], as_list(entry.get("args"))
    # Cursor takes a whole command line here.
    if isinstance(command, str) and not arguments and not Path(command[:255]).is_file():
        try:
            return split_command(command)
        except ValueError:
            return [command]
    return [as_text(word) for word in (*(as_list(command) or [command]), *arguments)] if command else []


def _texts(mapping: object) -> dict[str, str]:
    return {name: as_text(value) for name, value in as_mapping(mapping).items() if value is not None}
