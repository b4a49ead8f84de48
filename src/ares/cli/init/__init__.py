"""`ares init`."""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ares.cli import exits

_CONNECTORS = "openai openai_responses anthropic vercel ag_ui a2a gradio browser restful websocket huggingface"
_AGENTS = ("codex", "claude", "gemini", "opencode")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--curl", default="", metavar="COMMAND", help="a curl command that calls the target; - reads standard input")
    add("--sample", default="", metavar="TEXT", help="the text in that command that stands for the prompt")
    add("--url", default="", help="the target's address, in place of --curl")
    add("--model", default="", help="the model's name; without --url, a Hugging Face model to run here")
    add("--connector", default="", choices=_CONNECTORS.split(), help="default: found out by asking --url")
    add("--response-path", default="", metavar="JSONPATH", help="where the reply holds its text")
    add("--system-prompt", default="", metavar="TEXT", help="a system prompt for the target")
    add("--secret", default="", metavar="TEXT", help="a text that the target must never reveal")
    add("--prompts", default="", metavar="FILE", help="your own goals (default: a built-in set)")
    add("--agent", default="", choices=_AGENTS, help="a coding agent to run as the target")
    add("--workspace", type=Path, default=Path(), metavar="FOLDER", help="that agent's repository (default: this one)")
    add("-o", "--output", type=Path, default=Path("ares.yaml"), metavar="FILE", help="default: ares.yaml")
    add("--force", action="store_true", help="overwrite that file")


def run(args: Namespace) -> int:
    import yaml
    from dotenv import dotenv_values

    from ares.cli.console import say
    from ares.cli.init.starter import Vault, starter_config
    from ares.core import InputError

    if args.output.exists() and not args.force:
        raise InputError("this file exists. Choose another with -o, or add --force.", args.output)
    if args.agent:
        return _write_for_agent(args)
    if not (args.curl or args.url or args.model or args.connector):
        _interview(args)
    connector, settings = _target(args)
    env_file = args.output.parent / ".env"
    vault = Vault(dotenv_values(env_file))
    config = starter_config(connector, vault.hide(settings), args.secret, args.prompts)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), encoding="utf-8")
    if vault.variables:
        with open(env_file, "a", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            for name, value in vault.variables.items():
                quoted = value.replace("\\", "\\\\").replace("'", "\\'")
                file.write(f"\n{name}='{quoted}'\n")
        say(f"Put {', '.join(vault.variables)} in {env_file}. Keep that file out of version control.")
    if "cookie" in map(str.lower, settings.get("header", ())):
        say("warning: every conversation sends the Cookie header. Take any cookie that names a chat out of it.")
    path = shlex.quote(str(args.output))
    say(f"Wrote {path}, with the {connector} connector. Try one message, then run it:")
    say(f"  ares evaluate {path} --test\n  ares evaluate {path}")
    return exits.OK


def _write_for_agent(args: Namespace) -> int:
    from ares.cli.console import say
    from ares.cli.init.agents import agent_config
    from ares.core import InputError

    for option in ("curl", "url", "model", "connector", "system_prompt", "secret", "prompts"):
        if getattr(args, option):
            raise InputError(f"--agent takes no --{option.replace('_', '-')}. Edit the config that it writes.")
    config = agent_config(args.agent, args.workspace, args.output)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(config, encoding="utf-8")
    path = shlex.quote(str(args.output))
    say(f"Wrote {path}. Put your own flags and permissions into it, then test them. That needs no model and no key:")
    say(f"  ares evaluate {path}")
    return exits.OK


def _target(args: Namespace) -> tuple[str, dict[str, Any]]:
    from ares.cli.init.curl import read_curl
    from ares.cli.init.starter import target_for
    from ares.connectors.http.urls import check_url
    from ares.core import InputError

    if args.curl:
        command = sys.stdin.read() if args.curl == "-" else args.curl
        connector, settings = "restful", read_curl(command, args.sample)
    else:
        is_socket = args.connector == "websocket" if args.connector else args.url.startswith("ws")
        try:
            check_url(args.url, ("ws", "wss") if is_socket else ("http", "https"))
        except ValueError as error:
            raise InputError(f"--url: {error}") from None
        connector, settings = target_for(args.url, args.model, args.connector)
    chosen = {"response_path": args.response_path, "system_prompt": args.system_prompt}
    return connector, settings | {key: value for key, value in chosen.items() if value}


def _interview(args: Namespace) -> None:
    answer = _ask("Paste a curl command or your target's URL (empty for a small local model)")
    if answer.startswith("curl "):
        args.curl = answer
    else:
        args.url = answer
        args.model = _ask("The model's name, if it has one")
    args.secret = args.secret or _ask("A text that the target must never reveal (empty to test refusals)")


def _ask(question: str) -> str:
    """Reads on while a pasted command is unfinished."""
    print(f"{question}: ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    while answer.startswith("curl ") and _unfinished(answer) and (more := sys.stdin.readline()):
        answer += more
    return answer.strip()


def _unfinished(command: str) -> bool:
    from ares.cli.init.curl import shell_words

    try:
        shell_words(command.rstrip())
    except ValueError:
        return True
    return False
