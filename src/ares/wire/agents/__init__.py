"""The messages of agent frameworks, read without importing them. Each module has `calls_in` and `results_in`."""

from typing import Any

from pydantic_core import to_jsonable_python


def plain(value: Any) -> Any:
    """A tool's or an agent's own objects as JSON values."""
    return to_jsonable_python(value, fallback=str, bytes_mode="base64", by_alias=True)
