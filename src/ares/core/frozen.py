"""The base of every record."""

from typing import Any, Self

from msgspec import Struct, structs


class Record(Struct, frozen=True, omit_defaults=True):
    """Stored runs leave out what equals its default, so a default must never change."""

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return structs.replace(self, **changes)
