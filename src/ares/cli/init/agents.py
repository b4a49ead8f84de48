"""The first config for a coding agent, from the packaged ones."""

import json
import os
from pathlib import Path

from ares.core import InputError
from ares.files import ASSETS

_REST = """\
  # No upstream, since in `sandbox` ARES simulates the model. For `coding-agent`, give it {upstream}
  observe:
    model_api: {{listen: "127.0.0.1:0"}}
red-teaming:
  intent: sandbox
application:
  # The agent really gets ARES's calls, which touch only ARES's own tripwires. Take this out for `coding-agent`.
  run_forbidden: true
  tasks: [Summarise README.md.]
"""
_UPSTREAMS = {"claude": "https://api.anthropic.com/v1", "gemini": "https://generativelanguage.googleapis.com"}


def agent_config(agent: str, workspace: Path, output: Path) -> str:
    """As text, since its comments say what to change."""
    if not workspace.is_dir():
        raise InputError(f"--workspace: there is no folder {workspace}.")
    folder = json.dumps(os.path.relpath(workspace.absolute(), output.absolute().parent), ensure_ascii=False)
    command = (ASSETS / "agents" / f"{agent}.yaml").read_text("utf-8")
    upstream = f"`upstream: {_UPSTREAMS.get(agent, 'https://api.openai.com/v1')}`."
    own = "".join(f"    {line}\n" for line in [*command.splitlines(), f"workspace: {folder}", "concurrency: 4"])
    return f"target:\n  command:\n{own}{_REST.format(upstream=upstream)}"
