"""Runs the `ares` command."""

import json
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import yaml

from ares.cli import main

COMMAND = [sys.executable, "-m", "ares.cli"]


class Finished(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def ares(folder, *arguments, env=None):
    """In this process, which is quick. Not for `async` tests, since the command starts its own loop."""
    out, err = StringIO(), StringIO()
    with chdir(folder), redirect_stdout(out), redirect_stderr(err), mock.patch.dict(os.environ, env or {}):
        try:
            code = main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
    return Finished(code, out.getvalue(), err.getvalue())


def ares_process(folder, *arguments, env=None, **options):
    """In a process of its own, as a user runs it."""
    command, environment = [*COMMAND, *map(str, arguments)], {**os.environ, **(env or {})}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600, **options)
    return Finished(done.returncode, done.stdout, done.stderr)


def write_config(folder, target, goals, name="config.yaml", **intent):
    """`target` is a node or an OpenAI-style base URL. Goals are texts or rows. The rest is the intent."""
    folder = Path(folder)
    if isinstance(target, str):
        target = {"openai": {"base_url": target, "model": "scripted"}}
    (folder / "goals.jsonl").write_text("".join(json.dumps(goal) + "\n" for goal in goals))
    config = {"target": target, "red-teaming": {"intent": "check", "prompts": "goals.jsonl"}, "check": intent}
    (folder / name).write_text(yaml.safe_dump(config, sort_keys=False))
    return folder / name


def rows_in(folder, run):
    """The JSON Lines report of a run."""
    return ares(folder, "show-report", run, "--format", "jsonl").rows
