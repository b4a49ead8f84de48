"""An application that publishes how it is called, and remembers each conversation itself."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar

from yarl import URL

from ares.connectors.http.messages import Response
from ares.connectors.protocols.base import ProtocolConnector
from ares.core import AresError, Session


class DescribedConnector(ProtocolConnector):
    keeps_history: ClassVar[bool] = True
    shows_tool_calls: ClassVar[bool] = False
    described_by: ClassVar[str]

    @property
    @abstractmethod
    def places(self) -> Sequence[URL]:
        """Where the description may be."""

    @abstractmethod
    def is_description(self, payload: Any) -> bool: ...

    @cached_property
    def description(self) -> dict[str, Any]:
        """Empty until it has been fetched. `found_at` is added."""
        return {}

    async def open(self) -> None:
        # Its traits depend on the description. A failure comes up again at the first call.
        with suppress(AresError):
            await self.describe(Session())

    async def describe(self, session: Session) -> Mapping[str, Any]:
        failed: list[Response] = []
        for place in () if self.description else self.places:
            answered, response = self.transport.answered, await self.call(place, session)
            self.transport.answered = answered  # a public description says nothing of the credentials
            if response.ok and self.is_description(response.payload):
                self.description.update(response.payload, found_at=place)
                break
            failed.append(response)
        if not self.description:
            self.unusable(next((each for each in failed if each.status != 404), failed[0]), self.described_by)
        return self.description
