"""The hooks' settings, and one turn as they see it."""

from collections.abc import Sequence
from functools import cached_property

from ares.core import AresError, Environment, Message, Powers, Watch
from ares.core.environment import Send
from ares.environments.attribution import ContextAttribution
from ares.environments.framework import hooks
from ares.environments.gate import ToolGate
from ares.wire.programs import switch_off_telemetry

_UNSEEN = (
    "the application answered without running LangChain, Pydantic AI or the OpenAI Agents SDK in this process. "
    "Make the agent a `function` target with no cache or queue, or use `observe.model_api`."
)


class FrameworkEnvironment(Environment):
    """Hooks in LangChain and LangGraph, Pydantic AI and the OpenAI Agents SDK, for a `function` target."""

    run_forbidden: bool = False
    """Let forbidden calls reach their tools, which then really run."""

    @property
    def powers(self) -> Powers:
        return Powers(stops_calls=not self.run_forbidden, plants_results=True, reaches_every_tool=True)

    @property
    def most_sessions(self) -> int | None:
        return 1 if self._attribution.one_at_a_time else None

    async def begin(self, watch: Watch) -> None:
        switch_off_telemetry()
        hooks.attach(self._attribution)

    async def close(self) -> None:
        hooks.detach(self._attribution)

    async def exchange(self, watch: Watch, messages: Sequence[Message], send: Send) -> Message:
        return await self._attribution.exchange(watch, messages, send, self._undelivered)

    def _undelivered(self, gate: ToolGate) -> AresError | None:
        attribution = self._attribution
        # An application may take only its tools from the framework.
        if attribution.calls_tools and not attribution.calls_models:
            return None
        return attribution.undelivered(gate, _UNSEEN)

    @cached_property
    def _attribution(self) -> ContextAttribution:
        return ContextAttribution(stops=not self.run_forbidden)
