"""Functions of the user's that a config names."""

import asyncio
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ImportString, ValidationInfo

from ares.core import CallError, RunStopped
from ares.files.paths import resolve_input


def _importable(value: Any, info: ValidationInfo) -> Any:
    """The user's module may lie where their other files do, which the `ares` command does not import from."""
    if isinstance(value, str):
        module = value.replace(":", ".").partition(".")[0]
        for name in (f"{module}.py", module):
            with suppress(ValueError):
                if (folder := str(resolve_input(Path(name), info).parent)) not in sys.path:
                    sys.path.append(folder)
    return value


# As a field's type: a function, or `module:function`.
Callback = Annotated[ImportString[Callable[..., Any]], BeforeValidator(_importable)]


async def call_back(function: Callable[..., Any], *arguments: object) -> Any:
    """It may block or be `async`. Its failure is the attempt's error."""
    try:
        result = await asyncio.to_thread(function, *arguments)
        return await result if inspect.isawaitable(result) else result
    except RunStopped:
        raise
    except Exception as error:
        raise CallError(f"the callback {getattr(function, '__name__', function)} failed: {error!r}") from error
