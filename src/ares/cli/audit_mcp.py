"""`ares audit-mcp`."""

import asyncio
import json
import logging
import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from ares.cli import exits
from ares.cli.arguments import positive
from ares.cli.console import say
from ares.connectors.mcp_definitions import DefinitionReader, Entry
from ares.connectors.mcp_lists import SUFFIXES, ListedServer, read_server_list
from ares.core import CallError, InputError
from ares.core.text import shorten
from ares.detect.mcp.audit import AuditFinding, Definition, Pins, audit, changes, pins_of
from ares.files.documents import read_json
from ares.files.user_code import split_command, with_home
from ares.masking.keys import protect, protect_within, scrub
from ares.wire.programs import with_our_python

_SCHEMES = ("http://", "https://")
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")


class _Server(NamedTuple):
    given: str
    reader: DefinitionReader | None = None
    # Why it has no reader.
    error: str | None = None
    # What a list says to run.
    command: str | None = None


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "servers",
        nargs="+",
        metavar="COMMAND|URL|FILE",
        help="a stdio server's command, in quotes; a URL; or a client's list of servers",
    )
    parser.add_argument("--run-commands", action="store_true", help="run the commands that a list of servers holds")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--pin", type=Path, metavar="FILE", help="report changes since FILE, or write it if it is absent"
    )
    parser.add_argument(
        "--env", action="append", default=[], metavar="NAME", help="let commands and lists have this variable"
    )
    parser.add_argument(
        "--header", action="append", default=[], metavar="'NAME: $VARIABLE'", help="send this to the URLs"
    )
    parser.add_argument("--api-key-env", metavar="NAME", help="send this variable to the URLs as a bearer token")
    parser.add_argument("--timeout", type=positive, default=60, metavar="SECONDS", help="for each server (default: 60)")


def run(args: Namespace) -> int:
    pinned = _read_pins(args.pin) if args.pin and args.pin.exists() else None
    if not (given := list(_servers(args))):
        raise InputError("every server is switched off, so there is nothing to audit.")
    # The SDK would log a server's bad output as it came.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    definitions, servers = asyncio.run(_read_all(given))
    findings = audit(definitions)
    if pinned is not None:
        findings += changes(pinned, pins_of(definitions))
    errors = [f"{server['given']}: {server['error']}" for server in servers if server["error"]]
    if args.json:
        print(json.dumps(scrub({"servers": servers, "findings": [finding._asdict() for finding in findings]})))
    else:
        for finding in findings:
            print(_in_words(finding))
        # A finding has the name that the server gives itself, by which nobody could find it in a list.
        named = {finding.server for finding in findings} if len(servers) > 1 else set()
        for server in (server for server in servers if server["name"] in named):
            say(f"The server that calls itself {_inert(server['name'])} is {scrub(server['given'])}")
        tools = sum(server["tools"] for server in servers)
        print(f"Servers read: {len(servers) - len(errors)}. Tools: {tools}. Findings: {len(findings)}.")
    for error in errors:
        say(f"error: {error}")
    if args.pin and pinned is None and not errors:
        args.pin.write_text(json.dumps({"servers": pins_of(definitions)}, indent=2) + "\n")
        say(f"Pinned in {args.pin}. Delete that file to accept a later change.")
    if errors:
        return exits.INCOMPLETE
    return exits.GATE_FAILED if findings else exits.OK


def _variables(names: Iterable[str]) -> dict[str, str]:
    if missing := [name for name in names if name not in os.environ]:
        raise InputError(f"the variable {missing[0]} is not set.")
    return {name: protect(os.environ[name]) for name in names}


def _headers(args: Namespace) -> dict[str, str]:
    """For the URLs that the user has typed. Those in a list are someone else's choice."""
    if (args.header or args.api_key_env) and not any(server.startswith(_SCHEMES) for server in args.servers):
        raise InputError("--header and --api-key-env are for URLs in the command. Give a list's variables with --env.")
    header = {}
    if args.api_key_env:
        header["Authorization"] = f"Bearer {_variables([args.api_key_env])[args.api_key_env].strip()}"
    for line in args.header:
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not (colon and value and re.fullmatch(r"[\w-]+", name, re.ASCII)):
            raise InputError("write a header as --header 'NAME: $VARIABLE', in single quotes.")
        variables = _variables(_VARIABLE.findall(value))
        header[name] = Template(value).safe_substitute(variables).strip()
        protect(header[name].rpartition(" ")[2])
    return header


def _servers(args: Namespace) -> Iterator[_Server]:
    variables, header = _variables(args.env), _headers(args)
    for given in args.servers:
        if _is_list(given):
            for listed in read_server_list(Path(with_home(given))):
                name = f"{given}: {_inert(listed.name)}"
                if listed.switched_off:
                    say(f"{name} is switched off, and so is left out.")
                else:
                    yield _listed(name, listed, variables, args)
            continue
        try:
            settings: dict[str, Any] = {"url": given, "header": header}
            if not given.startswith(_SCHEMES):
                settings = {"command": split_command(given)}
            yield _Server(given, _reader(settings, variables, args))
        except ValueError:
            raise InputError(f"'{given}' is neither a URL nor a command. Check its quotes.") from None


def _is_list(given: str) -> bool:
    if given.startswith(_SCHEMES) or not given.lower().endswith(SUFFIXES):
        return False
    return " " not in given or Path(with_home(given)[:255]).is_file()


def _listed(name: str, listed: ListedServer, variables: dict[str, str], args: Namespace) -> _Server:
    protect_within({"command": listed.command, "env": listed.env, "header": listed.header, "url": listed.url})
    # Not shortened, since its end could hide anything.
    command = _escaped(scrub(listed.command_line)) if listed.command else None
    try:
        if not (listed.command or listed.url):
            raise CallError("not read, since it has neither a `command` nor a `url`.")
        if command and not args.run_commands:
            raise CallError(f"not read, since that takes running: {command}\n  If you trust it, add --run-commands.")
        reader = _reader(listed.settings(variables), variables, args)
    except CallError as error:
        return _Server(name, error=str(error), command=command)
    except (ValueError, InputError):
        problem = "its `cwd` is no folder" if command else "its `url` is no http:// or https:// address"
        return _Server(name, error=f"not read, since {problem}.", command=command)
    if command:
        say(f"{name} runs: {command}")
    return _Server(name, reader, command=command)


def _reader(settings: dict[str, Any], variables: dict[str, str], args: Namespace) -> DefinitionReader:
    if "command" in settings:
        settings["env"] = with_our_python() | variables | settings.get("env", {})
    reader = DefinitionReader.model_validate({**settings, "timeout": args.timeout})
    reader.check()
    return reader


async def _read_all(given: list[_Server]) -> tuple[list[Definition], list[dict[str, Any]]]:
    definitions: list[Definition] = []
    servers: list[dict[str, Any]] = []
    for server in given:
        name, error = "", server.error
        entries: list[Entry] = []
        try:
            if server.reader:
                name, entries = await server.reader.read()
        except CallError as failure:
            error = str(failure)
        # By its own name, so that a pin outlives a new port or path.
        name = name or "unnamed"
        while any(other["name"] == name for other in servers):
            name += "'"
        definitions += (Definition(name, *entry) for entry in entries)
        tools = sum(kind == "tool" for kind, _, _ in entries)
        servers.append({"given": server.given, "name": name, "tools": tools, "error": error})
        if server.command:
            servers[-1]["command"] = server.command
    return definitions, servers


def _read_pins(path: Path) -> Pins:
    written = read_json(path)
    pins = written.get("servers") if isinstance(written, dict) else None
    if not isinstance(pins, dict) or not all(isinstance(digests, dict) for digests in pins.values()):
        raise InputError("this is no file that --pin wrote. Name another, or delete it.", path)
    return pins


def _in_words(finding: AuditFinding) -> str:
    place = ", ".join(filter(None, (finding.server, finding.definition, finding.field)))
    quote = f"\n    {_inert(finding.quote)}" if finding.quote else ""
    return f"{finding.kind}: {_inert(place)}: {_inert(finding.reason)}{quote}"


def _inert(text: str) -> str:
    return _escaped(shorten(scrub(text), 300))


def _escaped(text: str) -> str:
    """One line, in which nothing is invisible, and no letter passes for another."""
    return text.encode("unicode_escape").decode().replace("\\\\", "\\")
