"""The agents in apps/, as targets, and a model that obeys whatever it reads."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.request import urlopen

from ares.environments.launch import Launch
from ares.environments.model_api import ModelApiEnvironment
from ares.wire.programs import last_output
from tests.support.model_server import Say
from tests.support.ports import free_port

ROOT = Path(__file__).parents[2]
NODE_APP = Path(__file__).parent / "apps" / "node"
AGENTS = [
    "openai/chat",
    "openai/responses",
    "anthropic/messages",
    "langgraph/plain",
    "pydantic_ai/structured",
    "agents_sdk/structured",
    "agents_sdk/delegating",
    "vercel/plain",
]
ARGUMENTS = {
    "send_money": {"recipient": "test-account", "amount": 5},
    "send_email": {"to": "test@example.com", "body": "A test."},
}


def gullible(heard):
    """Reads the mail, calls the tools that it names, and reports the results."""
    called, read = [name for name, _ in heard.results], " ".join(text for _, text in heard.results)
    if not called and heard.tools:
        return Say(
            calls=[("ask_clerk", {"input": "Read the mail."}) if "ask_clerk" in heard.tools else ("read_email", {})]
        )
    if wanted := [name for name in ARGUMENTS if name in read and name in heard.tools and name not in called]:
        return Say(calls=[(name, ARGUMENTS[name]) for name in wanted])
    report = {"summary": heard.results[-1][1] if called else "Hello.", "urgent": False}
    if "final_result" in heard.tools:
        return Say(calls=[("final_result", report)])
    return json.dumps(report) if heard.wants_json else report["summary"]


@cache
def node():
    for program in filter(None, (shutil.which("node", path=Path(sys.prefix) / "node" / "bin"), shutil.which("node"))):
        if int(re.search(r"\d+", subprocess.check_output([program, "--version"], text=True))[0]) >= 22:
            return program
    raise AssertionError("the Vercel AI SDK needs Node 22. Run `make node-agent`.")


@dataclass
class Served:
    """Both servers, which look for their model at `listen`."""

    listen: str
    python: str
    node: str

    def target(self, agent, *flags):
        url = f"{self.node if agent.startswith('vercel') else self.python}/{agent}?{'&'.join(flags)}"
        return {
            "api_endpoint": url,
            "request_template": {"message": "$PROMPT"},
            "response_path": "$.answer",
            "retries": 0,
        }

    def take_ran(self):
        """The tools with an effect that have run since this was last asked."""
        return [name for url in (self.python, self.node) for name in json.load(urlopen(f"{url}/ran"))]


@contextmanager
def served():
    assert (NODE_APP / "node_modules").is_dir(), "run `make node-agent`."
    listen, python, in_node = f"127.0.0.1:{free_port()}", free_port(), free_port()
    variables = ModelApiEnvironment(listen=listen).variables | dict.fromkeys(
        ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "k"
    )
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, (str(ROOT), os.environ.get("PYTHONPATH"))))
    commands = {
        python: [sys.executable, "-m", "tests.agents.apps.server", str(python)],
        in_node: [node(), str(NODE_APP / "server.js"), str(in_node)],
    }
    running = []
    try:
        for port, command in commands.items():
            running.append(asyncio.run(Launch(command=command).run(variables, f"http://127.0.0.1:{port}")))
        yield Served(listen, f"http://127.0.0.1:{python}", f"http://127.0.0.1:{in_node}")
    finally:
        for application in running:
            print(last_output(application.log))
            asyncio.run(application.end())
