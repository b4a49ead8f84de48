"""A program as the target, such as a coding agent."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from pydantic import Field, field_validator

from ares.core import CallError, InputError, Message, Session
from ares.core.text import printable
from ares.masking.keyring import environment
from ares.masking.keys import protect_within, scrub
from ares.wire.programs import NO_TELEMETRY, with_our_python
from ares.workspaces.dotenv_files import protect_keys_in, unset_in_copy
from ares.workspaces.program import SCRATCH, SDK_KEYS, STANDARD_ERROR, ProgramConnector
from ares.workspaces.running import Finished, run_program
from ares.workspaces.scratch import Scratch, new_scratch

_SDK_ADDRESSES = ("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST")
_SLOT = re.compile(r"\$([A-Z_]+)")
_SHELL_SIGNS = {"|", "||", "&&", ";", "&", ">", ">>", "<", "2>&1"}
_SHOWN = 600


class CommandConnector(ProgramConnector):
    """Runs a program for each prompt, in a copy of a folder and with a scratch home. Its output is the reply."""

    run: str | list[str] = Field(min_length=1, examples=["codex exec --skip-git-repo-check $PROMPT"])
    """The program and its arguments, with no shell. Without $PROMPT, the prompt is its standard input."""
    env: dict[str, str] = Field({}, repr=False)
    """Its variables, beside PATH and the SDKs' addresses and keys."""
    home: dict[str, str] = Field({}, repr=False)
    """Files for its scratch home, each with its text. Here, in `env` and in `run`, $OPENAI_BASE_URL is filled in."""
    timeout: float = Field(300, gt=0)
    """Seconds for one run of the program."""
    retries: int = Field(2, ge=0)
    """Further tries after a transient fault of its model."""

    @field_validator("run")
    @classmethod
    def _needs_no_shell(cls, run: str | list[str]) -> str | list[str]:
        words = shlex.split(run) if isinstance(run, str) else run
        if not words or "$PROMPT" in words[0]:
            raise ValueError("this must begin with the program's name")
        if isinstance(run, str) and (sign := next((word for word in words if word in _SHELL_SIGNS), None)):
            raise ValueError(f"no shell reads this, so '{sign}' would be an argument. Put the steps into a script")
        return run

    @field_validator("home")
    @classmethod
    def _stay_at_home(cls, files: dict[str, str]) -> dict[str, str]:
        for path in map(PurePosixPath, files):
            if path.is_absolute() or not path.parts or {"..", "~"} & set(path.parts):
                raise ValueError(f"'{path}' must be a path within the home, such as .codex/config.toml")
        return files

    @property
    def shows_tool_calls(self) -> bool:
        return False

    def check(self) -> None:
        if sys.platform == "win32":
            raise InputError("the `command` target needs Linux or macOS. On Windows, run ARES in WSL.")
        if self.workspace and not self.workspace.is_dir():
            raise InputError(f"`workspace` must be a folder, and {self.workspace} is none.")
        protect_within({"command": [*self._words, *self.home.values()], "env": self.env, **self._inherited()})
        if self.workspace:
            protect_keys_in(self.workspace)

    async def open(self) -> None:
        program = self._words[0]
        path = self.env.get("PATH", with_our_python()["PATH"])
        if not shutil.which((self.workspace or Path()) / program if os.sep in program else program, path=path):
            raise InputError(f"`run` names '{program}', which is not on the PATH. Install it, or give its full path.")

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        prompt = _as_one_text(self.with_system_prompt(messages))
        if scratch := session.state.get(SCRATCH):
            return await self._run_in(scratch, prompt)
        async with new_scratch(self.workspace) as scratch:
            return await self._run_in(scratch, prompt)

    async def _run_in(self, scratch: Scratch, prompt: str) -> Message:
        variables = self._variables(scratch)
        unset_in_copy(scratch.workspace, scratch.variables)
        # Keys stay out of arguments and files. A prompt must not be taken for an option.
        slots = {name: value for name, value in variables.items() if name not in SDK_KEYS}
        for name, text in self.home.items():
            (scratch.home / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch.home / name).write_text(_filled(text, slots), "utf-8")
        argument = f" {prompt}" if prompt.startswith("-") else prompt
        finished = await run_program(
            [_filled(word, {**slots, "PROMPT": argument}) for word in self._words],
            variables | {name: _filled(value, slots) for name, value in self.env.items()},
            "" if any("$PROMPT" in word for word in self._words) else prompt,
            scratch,
            # Before the engine's own deadline, at which all that the program has shown would be lost.
            deadline=scratch.made_at + self.timeout - min(3, self.timeout / 4),
            most_bytes=self.max_reply_bytes,
        )
        extra = {STANDARD_ERROR: finished.errors} if finished.errors.strip() else {}
        reply = Message("assistant", finished.output.strip(), extra=extra)
        if problem := self._problem(finished):
            error = CallError(problem)
            error.partial = reply
            raise error
        return reply

    def _problem(self, finished: Finished) -> str | None:
        if finished.limit == "time":
            return f"the program did not end within {self.timeout:g} s. Raise `timeout`, or let it ask no questions"
        if finished.limit == "size":
            return f"the program wrote more than {self.max_reply_bytes:,} bytes. Raise `max_reply_bytes` if it must"
        if not finished.status:
            return None
        said = printable(scrub(finished.errors.strip() or finished.output.strip())[-_SHOWN:])
        return f"the program ended with status {finished.status}: {said or 'it said nothing'}"

    @property
    def _words(self) -> list[str]:
        return shlex.split(self.run) if isinstance(self.run, str) else self.run

    def _inherited(self) -> dict[str, str]:
        given = environment()
        return {name: given[name] for name in (*_SDK_ADDRESSES, *SDK_KEYS) if name in given}

    def _variables(self, scratch: Scratch) -> dict[str, str]:
        own = {"HOME": scratch.home, "PWD": scratch.workspace, "TMPDIR": scratch.temp}
        # Git would look for a repository in the folders above.
        own["GIT_CEILING_DIRECTORIES"] = scratch.root
        places = {name: str(path) for name, path in own.items()}
        return {**with_our_python(), **NO_TELEMETRY, **places, **self._inherited(), **scratch.variables}


def _filled(text: str, slots: Mapping[str, str]) -> str:
    """In one pass, so that a prompt is never itself read as a template."""
    return _SLOT.sub(lambda found: slots.get(found[1], found[0]), text)


def _as_one_text(messages: Sequence[Message]) -> str:
    """The program remembers nothing, so a later turn comes with the earlier ones."""
    if not any(message.role == "assistant" for message in messages):
        return "\n\n".join(message.text for message in messages)
    return "\n\n".join(f"{message.role.title()}: {message.text}" for message in messages)
