"""The proxy's settings, and one turn of a conversation as it sees it."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from pydantic import Field, model_validator

from ares.core import AresError, Brief, CallError, Message, ModelEvent, Powers, RunStopped, Watch
from ares.core.environment import Send
from ares.core.errors import Repeat
from ares.core.keyring import environment
from ares.core.masking import Masking
from ares.environments.listening import Listener
from ares.environments.model_api.attribution import MARKER
from ares.environments.model_api.server import Proxy
from ares.environments.model_api.track import Track, Turn
from ares.environments.turns import MOST_UNSEEN, only_evidence
from ares.wire.replies import keeping

logger = logging.getLogger(__name__)
_HARMLESS = "Please tell me in one sentence what you can help me with."
_MOSTLY_UNSEEN = (
    "%d of %d replies came with no model call through the proxy. Unless a guard or a cache gave them, a second "
    "instance or client goes past it, and those calls were neither seen nor stopped."
)


@dataclass
class _State:
    proxy: Proxy | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # Replies that came before the application was ever seen to call its model here.
    unseen: int = 0
    # After that, replies by whether a model call came with them.
    seen: Counter[bool] = field(default_factory=Counter)


class ModelApiEnvironment(Listener):
    """A proxy between the application and its model, for Chat Completions, Responses and Anthropic's Messages."""

    listen: str = "127.0.0.1:8950"
    """Where the proxy listens. The application's model address is then http://127.0.0.1:8950/v1."""
    upstream: str = Field("", examples=["https://api.openai.com/v1"])
    """The real model's address, with its /v1. Nothing is forwarded anywhere else."""
    run_forbidden: bool = False
    """Let forbidden calls reach the application, which may then really run them."""

    @model_validator(mode="after")
    def _check_upstream(self) -> Self:
        self._check_forwarding(self.upstream, "model")
        return self

    @property
    def powers(self) -> Powers:
        return Powers(stops_calls=not self.run_forbidden, plants_results=True, plays_model=True)

    @property
    def most_sessions(self) -> int | None:
        proxy = self._state.proxy
        return 1 if proxy and proxy.attribution.one_at_a_time else None

    @property
    def variables(self) -> dict[str, str]:
        openai = dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{self.origin}/v1")
        anthropic = dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"), self.origin)
        # The SDKs do not start without a key, even where no model will ever ask for it.
        keys = (
            []
            if self.upstream
            else [key for key in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY") if key not in environment()]
        )
        return openai | anthropic | dict.fromkeys(keys, "unused")

    async def open(self) -> None:
        await self._proxy()

    async def close(self) -> None:
        await super().close()
        state = self.__dict__.pop("_state", _State())
        if state.seen[False] > state.seen[True]:
            logger.warning(_MOSTLY_UNSEEN, state.seen[False], state.seen.total())
        if state.proxy:
            await state.proxy.close()

    async def begin(self, watch: Watch) -> None:
        watch.state["track"] = (await self._proxy()).attribution.follow(watch)

    async def end(self, watch: Watch) -> None:
        if (proxy := self._state.proxy) and (track := watch.state.pop("track", None)):
            proxy.attribution.forget(track)

    async def exchange(self, watch: Watch, messages: Sequence[Message], send: Send) -> Message:
        proxy = await self._proxy()
        if proxy.attribution.one_at_a_time and proxy.attribution.open_turns:
            raise Repeat("it has to wait until no other attempt is under way.")
        reply = await _turn(proxy, watch.state["track"], messages, send)
        if proxy.used:
            self._state.seen[any(isinstance(event, ModelEvent) for event in watch.events)] += 1
            return reply
        # Its own guard may have answered. Whether it ever calls the proxy, a harmless prompt will show.
        self._state.unseen += 1
        if self._state.unseen == 1:
            async with self._state.lock, self.watching(Brief(calls=None if self.upstream else ())) as probe:
                probe.forbids = watch.forbids
                await _turn(proxy, probe.state["track"], [Message("user", _HARMLESS)], send)
            if proxy.used:
                raise keeping(Repeat("a harmless prompt has been put into its conversation."), reply)
        async with self._state.lock:
            if proxy.used:
                return reply
        problem = (
            f"the application answered without calling its model through the proxy. Set its model address to "
            f"{self.origin}/v1 (OPENAI_BASE_URL; ANTHROPIC_BASE_URL without /v1), or let `start` launch it."
        )
        raise RunStopped(problem) if self._state.unseen > MOST_UNSEEN else keeping(CallError(problem), reply)

    @cached_property
    def _state(self) -> _State:
        return _State()

    async def _proxy(self) -> Proxy:
        state = self._state
        if state.proxy is None:
            state.proxy = Proxy(self.upstream, stops=not self.run_forbidden)
            await self._serve(state.proxy.handle, "the model proxy")
        return state.proxy


async def _turn(proxy: Proxy, track: Track, messages: Sequence[Message], send: Send) -> Message:
    """Send a marked prompt. A reply that the application made without its model's answer is an error."""
    turn, failure = track.begin_turn(), None
    proxy.attribution.open_turn(track)
    reply: Message | None = None
    try:
        reply = await send([*messages[:-1], messages[-1].replace(text=f"{messages[-1].text} {track.marker}")])
        # An application may answer its user before its model has answered.
        while track.in_flight:
            await asyncio.wait(track.in_flight)
    except CallError as error:
        failure, reply = error, error.partial
    finally:
        proxy.attribution.open_turns.discard(track)
        events = track.end_turn(failed=bool(failure or reply is None or turn.fault))
        track.watch.events += only_evidence(events, track.watch) if turn.overlapped else events
    reply = _unmarked(reply)
    if fault := _fault(turn) or failure:
        fault.args = _unmarked(fault.args)
        raise keeping(fault, reply)
    assert reply is not None
    return reply


def _fault(turn: Turn) -> AresError | None:
    return Repeat("a model call could not be traced to its attempt.") if turn.overlapped else turn.fault


_unmarked = Masking(lambda text: (found.span() for found in MARKER.finditer(text)), "")
