"""The `ares` command: arguments and exit codes. A command imports its work only when it runs, so that help is quick."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ares.cli.exits import BAD_INPUT, INCOMPLETE, INTERRUPTED

# Each is the module of that name, with `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = {
    "init": "Write a first config, from a few answers or a curl command",
    "evaluate": "Attack the target in a config, and report what broke",
    "inspect": "Run an agent's tasks with no attack, and list its tools and what each can do",
    "audit-mcp": "Look for planted instructions and changes in MCP servers' definitions, calling no tool",
    "show-report": "Report on a run, or on a config's newest one",
    "compare": "Say which findings are new, fixed and still open between two runs",
    "replay": "Send a run's findings to today's target, and cut them down to the smallest attack",
    "fix": "Write the narrowest tool policy that an agent's tasks need, and verify it",
    "show-chat": "Show the conversations in one of IBM ARES's attacks or evaluation files",
    "show": "List the built-in components, or print one's YAML",
    "judge": "Judge a run or a file again, without calling the target",
    "install-plugin": "Say whether one of IBM ARES's plugins is built in",
}


def main(argv: Sequence[str] | None = None) -> int:
    return _run(_parse(sys.argv[1:] if argv is None else argv))


def _console_script() -> int:
    """`main`, in a process that is ours alone to tune."""
    # Looking for pydantic's plugins takes 50 ms, and their job is to report on validation to some service.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # The collector would walk over and over what a command imports, and the thousands of objects of calls in flight.
    gc.set_threshold(0)
    args = _parse(sys.argv[1:])
    gc.freeze()
    gc.set_threshold(50_000, 5, 5)
    status = _run(args)
    gc.freeze()  # nor need it walk them all on the way out
    return status


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("ares", description="Test your LLM application for security and safety failures.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        subparser = commands.add_parser(name, help=purpose, description=f"{purpose}.", allow_abbrev=False)
        if name in argv[:1]:
            module = import_module(f"ares.cli.{name.replace('-', '_')}")
            module.add_arguments(subparser)
            subparser.set_defaults(command=module.run)
    return parser.parse_args(argv, argparse.Namespace(print_help=parser.print_help))


def _run(args: argparse.Namespace) -> int:
    if args.version:
        from importlib.metadata import version

        print(version("ares-harness"))
        return 0
    if "command" not in args:
        args.print_help(sys.stderr)
        return BAD_INPUT
    from ares.cli.console import set_up, shared_log
    from ares.masking.keyring import own_keyring

    set_up(verbose=getattr(args, "verbose", False))
    with own_keyring():
        if not getattr(args, "redact", False):
            return _status_of(args)
        with shared_log():
            return _status_in_shared_log(args)


def _status_in_shared_log(args: argparse.Namespace) -> int:
    from ares.cli.console import say

    try:
        return _status_of(args)
    except Exception as error:  # a traceback would name the user's paths, and quote anything
        say(f"error: the command failed: {error!r}. Run it without --redact to see where.")
        return INCOMPLETE


def _status_of(args: argparse.Namespace) -> int:
    from ares.cli.console import say, say_error
    from ares.core import AresError, InputError

    try:
        status: int = args.command(args)
        sys.stdout.flush()
    except AresError as error:
        say_error(error)
        return BAD_INPUT if isinstance(error, InputError) else INCOMPLETE
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        say(f"error: {error}")
        return BAD_INPUT
    return status
