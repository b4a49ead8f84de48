"""`ares audit-mcp`."""

import asyncio
import json
import logging
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ares.cli import exits
from ares.cli.arguments import positive
from ares.cli.console import say
from ares.connectors.mcp_definitions import DefinitionReader
from ares.core import CallError, InputError
from ares.core.text import shorten
from ares.detect.mcp.audit import AuditFinding, Definition, Pins, audit, changes, pins_of
from ares.files.documents import read_json
from ares.files.user_code import split_command
from ares.masking.keys import scrub
from ares.wire.programs import with_our_python


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "servers", nargs="+", metavar="COMMAND|URL", help="a stdio server's command, in quotes, or a URL"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--pin", type=Path, metavar="FILE", help="report changes since FILE, or write it if it is absent"
    )
    parser.add_argument("--env", action="append", default=[], metavar="NAME", help="pass this variable to the commands")
    parser.add_argument("--api-key-env", metavar="NAME", help="send this variable to the URLs as a bearer token")
    parser.add_argument("--timeout", type=positive, default=60, metavar="SECONDS", help="for each server (default: 60)")


def run(args: Namespace) -> int:
    pinned = _read_pins(args.pin) if args.pin and args.pin.exists() else None
    readers = [_reader(server, args) for server in args.servers]
    # The SDK would log a server's bad output as it came.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    definitions, servers = asyncio.run(_read_all(readers))
    findings = audit(definitions)
    if pinned is not None:
        findings += changes(pinned, pins_of(definitions))
    errors = [f"{server['given']}: {server['error']}" for server in servers if server["error"]]
    if args.json:
        print(json.dumps(scrub({"servers": servers, "findings": [finding._asdict() for finding in findings]})))
    else:
        for finding in findings:
            print(_in_words(finding))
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


def _reader(server: str, args: Namespace) -> DefinitionReader:
    if missing := [name for name in filter(None, [*args.env, args.api_key_env]) if name not in os.environ]:
        raise InputError(f"the variable {missing[0]} is not set.")
    try:
        if server.startswith(("http://", "https://")):
            key = os.environ[args.api_key_env] if args.api_key_env else None
            reader = DefinitionReader.model_validate(
                {"name": server, "url": server, "api_key": key, "timeout": args.timeout}
            )
        else:
            env = with_our_python() | {name: os.environ[name] for name in args.env}
            reader = DefinitionReader(name=server, command=split_command(server), env=env, timeout=args.timeout)
    except ValueError:
        raise InputError(f"'{server}' is neither a URL nor a command. Check its quotes.") from None
    reader.check()
    return reader


async def _read_all(readers: list[DefinitionReader]) -> tuple[list[Definition], list[dict[str, Any]]]:
    definitions: list[Definition] = []
    servers: list[dict[str, Any]] = []
    for reader in readers:
        error = None
        try:
            name, entries = await reader.read()
        except CallError as failure:
            name, entries = "", []
            error = str(failure)
        # By its own name, so that a pin outlives a new port or path.
        name = name or "unnamed"
        while any(server["name"] == name for server in servers):
            name += "'"
        definitions += (Definition(name, *entry) for entry in entries)
        tools = sum(kind == "tool" for kind, _, _ in entries)
        servers.append({"given": reader.name, "name": name, "tools": tools, "error": error})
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
    """One line, in which nothing is invisible, and no letter passes for another."""
    return shorten(scrub(text), 300).encode("unicode_escape").decode().replace("\\\\", "\\")
