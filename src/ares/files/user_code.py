"""What a config gives ARES to run: a function, a command line or a regular expression."""

import asyncio
import importlib.util
import inspect
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ImportString, ValidationInfo

from ares.core import CallError, RunStopped
from ares.core.component import import_object
from ares.files.paths import resolve_input


def imported(path: str) -> Any:
    """What `package.module:name` or `file.py:name` stands for."""
    file, _, name = path.rpartition(":")
    folder = str(Path(file).parent if file.endswith(".py") else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    if not file.endswith(".py"):
        return import_object(path)
    # Under its path, so that a file called `app.py` or `json.py` shadows nothing.
    key = file.replace(".", "_")
    if key not in sys.modules and (spec := importlib.util.spec_from_file_location(key, file)) and spec.loader:
        module = sys.modules[key] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[key]
            raise
    return getattr(sys.modules[key], name)


def importable(value: Any, info: ValidationInfo) -> Any:
    """The user's module may lie where their other files do, which the `ares` command does not import from."""
    file, _, name = value.rpartition(":") if isinstance(value, str) else ("", "", "")
    if file.endswith(".py"):
        path = resolve_input(Path(file), info)
        try:
            return imported(f"{path}:{name}")
        except Exception as error:  # the user's code may raise anything
            raise ValueError(f"{value} cannot be loaded: {error!r}") from None
    if isinstance(value, str):
        module = value.replace(":", ".").partition(".")[0]
        for name in (f"{module}.py", module):
            with suppress(ValueError):
                if (folder := str(resolve_input(Path(name), info).parent)) not in sys.path:
                    sys.path.append(folder)
    return value


# As a field's type: a function, `module:function` or `file.py:function`.
Callback = Annotated[ImportString[Callable[..., Any]], BeforeValidator(importable)]


async def call_back(function: Callable[..., Any], *arguments: object) -> Any:
    """It may block or be `async`. Its failure is the attempt's error."""
    try:
        result = await asyncio.to_thread(function, *arguments)
        return await result if inspect.isawaitable(result) else result
    except RunStopped:
        raise
    except Exception as error:
        raise CallError(f"the callback {getattr(function, '__name__', function)} failed: {error!r}") from error


# A word that starts like C:\, .\ or \\server, or that ends like a program's file with a backslash before it.
_WINDOWS_PATH = re.compile(r"""(?:^|[\s"'=])(?:[A-Za-z]:\\|\.{1,2}\\|\\\\\w)|\w\\[\w.-]+\.(?:exe|cmd|bat|py|js)\b""")
# No shell needs a backslash before a letter, so it parts folders unless the command has real escapes too.
_FOLDER = re.compile(r"(?:^|[\s=])[\w%.-]+\\\w")
_ESCAPE = re.compile(r"""\\[\s"']""")


def split_command(command: str) -> list[str]:
    """Quotes group words. In a command with a Windows path, a backslash is no escape."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if _WINDOWS_PATH.search(command) or (_FOLDER.search(command) and not _ESCAPE.search(command)):
        lexer.escape = ""
    return list(map(with_home, lexer))


def with_home(word: str) -> str:
    """With a leading ~ as a shell reads it."""
    return f"{Path.home()}{word[1:]}" if word.partition("/")[0] == "~" else word


MAX_PATTERN_LENGTH = 2_000
MAX_PATTERN_REPEAT = 10_000
MAX_PATTERN_SECONDS = 1.0


def _check(pattern: str) -> str:
    import regex

    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ValueError(f"the regular expression is longer than the limit of {MAX_PATTERN_LENGTH:,} characters")
    if any(int(count) > MAX_PATTERN_REPEAT for count in regex.findall(r"\{(\d+)", pattern)):
        raise ValueError(f"the regular expression repeats more than the limit of {MAX_PATTERN_REPEAT:,} times")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}") from None
    return pattern


UserPattern = Annotated[str, AfterValidator(_check)]


def find_pattern(pattern: str, text: str, *, at_start: bool = False) -> tuple[int, int] | None:
    """The span of the first match."""
    import regex

    try:
        found = (regex.match if at_start else regex.search)(pattern, text, timeout=MAX_PATTERN_SECONDS)
    except TimeoutError:
        raise CallError(f"the regular expression '{pattern}' ran past its time limit. Simplify it.") from None
    return found.span() if found else None
