"""An application behind a WebSocket."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from functools import cached_property
from time import monotonic
from typing import Any, Self

import aiohttp
from pydantic import Field, model_validator

from ares.connectors.custom.application import TemplatedConnector
from ares.connectors.custom.templates import checked_placeholders, fill, fill_url, placeholders
from ares.connectors.http.messages import Request, Response
from ares.connectors.http.urls import SocketUrl
from ares.core import AresError, CallError, Message, Session, TimedOut, TransientError
from ares.wire.failures import too_large
from ares.wire.history import is_first_turn
from ares.wire.json_paths import JsonPath, find, matches, missed
from ares.wire.payloads import as_mapping, as_text, decoded, trace
from ares.wire.replies import keeping, reported
from ares.wire.streams import DONE

_CHATTER = re.compile(
    r"[\w.:-]{0,20}typing[\w.:-]{0,20}|thinking\.*|status|ping|pong|heartbeat|keep.?alive|ack|connected",
    re.IGNORECASE,
)
_QUIET_SECONDS = 0.3
_TIMES_TO_LISTEN = 3


class _Habit:
    """Whether a bot sends frames that nobody waits for. Listening takes time, so it goes on only if some came."""

    def __init__(self) -> None:
        self._seen = False
        self._silences = 0

    @property
    def is_possible(self) -> bool:
        return self._seen or self._silences < _TIMES_TO_LISTEN

    def note(self, *, seen: bool) -> None:
        self._seen |= seen
        self._silences += not seen


class _Socket:
    """Reads all the time, so that pings are answered between turns. None marks the end."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse, key: str) -> None:
        self.socket, self.key = socket, key
        self.frames: asyncio.Queue[str | None] = asyncio.Queue(1000)
        self.too_large = False
        self.reader = asyncio.create_task(self._read())

    async def _read(self) -> None:
        async for frame in self.socket:
            if isinstance(frame.data, str | bytes):
                await self.frames.put(
                    frame.data if isinstance(frame.data, str) else frame.data.decode(errors="replace")
                )
            self.too_large |= getattr(frame.data, "code", None) == aiohttp.WSCloseCode.MESSAGE_TOO_BIG
        await self.frames.put(None)

    async def next_by(self, deadline: float) -> str | None:
        """None if no frame comes in time. The end stays in the queue."""
        with suppress(TimeoutError):
            if (raw := await asyncio.wait_for(self.frames.get(), deadline - monotonic())) is not None:
                return raw
            self.frames.put_nowait(None)
        return None

    async def close(self) -> None:
        self.reader.cancel()
        await self.socket.close()


class WebSocketConnector(TemplatedConnector):
    """An application behind a WebSocket. Each conversation has a socket of its own."""

    url: SocketUrl
    """The ws:// or wss:// address. $SESSION and $HEADER_TAG may stand in it."""
    request_template: Any = "$PROMPT"
    """The frame to send, a text or JSON. $PROMPT, $MESSAGES, $SESSION and $HEADER_TAG are filled at any depth."""
    reply_when: dict[JsonPath, Any] = {}
    """JSONPaths, with the values that mark a frame as part of the reply. By default, any frame that holds text."""
    done_when: dict[JsonPath, Any] = {}
    """The same, for the last frame of a reply that comes in pieces. By default a short silence ends it."""
    greeting_frames: int = Field(0, ge=0)
    """Frames that the server sends on its own when a socket opens. By default, those that come at once."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if "api_endpoint" in settings:
            settings.setdefault("url", settings.pop("api_endpoint"))
        return super().respell(settings)

    @model_validator(mode="after")
    def _check_placeholders(self) -> Self:
        checked_placeholders(self.url, self.header, self.request_template)
        if not placeholders(self.request_template) & {"PROMPT", "MESSAGES"}:
            raise ValueError("the frame never holds the prompt. Put $PROMPT or $MESSAGES in request_template")
        return self

    @property
    def reached_at(self) -> str:
        return self.url

    @cached_property
    def used_placeholders(self) -> set[str]:
        return placeholders(self.url, self.header, self.request_template)

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        skipped: list[Any] = []
        pieces: list[Any] = []
        try:
            # Just ahead of the engine's deadline, which could not say what was skipped.
            async with asyncio.timeout(self.timeout * 0.98):
                socket = await self._socket(messages, session)
                frame = fill(self.request_template, self.placeholder_values(messages, session, socket.key))
                text = frame.encode(errors="replace").decode() if isinstance(frame, str) else json.dumps(frame)
                trace(session, "Frame sent", text)
                await socket.socket.send_str(text)
                return await self._receive(socket, session, pieces, skipped)
        except BaseException as error:
            # A late answer on this socket would be taken for the next prompt's.
            await self.end(session)
            if isinstance(error, TimeoutError):
                why = f" In the last frame, {missed(self.response_path, skipped[-1])}" if skipped else ""
                raise self._after(pieces, TimedOut(f"no complete reply within {self.timeout:g} s.{why}")) from None
            if isinstance(error, aiohttp.ClientError | OSError):
                raise self._after(pieces, TransientError(f"the socket broke ({error}).")) from None
            raise

    def _after(self, pieces: list[Any], error: CallError) -> AresError:
        with suppress(CallError):
            return keeping(error, self.read_pieces(pieces, cut=True))
        return error

    async def end(self, session: Session) -> None:
        if socket := session.state.pop("socket", None):
            await socket.close()

    async def _socket(self, messages: Sequence[Message], session: Session) -> _Socket:
        socket: _Socket | None = session.state.get("socket")
        if socket and not socket.reader.done():
            while not socket.frames.empty():
                socket.frames.get_nowait()
            return socket
        await self.end(session)
        if self.keeps_history and "SESSION" not in self.used_placeholders and not is_first_turn(messages):
            raise CallError("the socket closed in the middle of a conversation, whose earlier turns are lost with it.")
        key = (await self.tokens.get())[0] if self.tokens else self.key
        values = self.placeholder_values(messages, session, key)
        request = Request("GET", fill_url(self.url, values), self.filled_header(values))
        trace(session, "Request", request)
        socket = session.state["socket"] = _Socket(await self._connect(request), key)
        for _ in range(self.greeting_frames):
            greeting = await socket.frames.get()
            if greeting is None:
                raise TransientError("the socket closed before its greeting.")
            trace(session, "Greeting", greeting)
            self.note_session([decoded(greeting)], session)
        if "greeting_frames" not in self.model_fields_set and self._greets.is_possible:
            await self._pass_over_greeting(socket, session)
        return socket

    async def _pass_over_greeting(self, socket: _Socket, session: Session) -> None:
        greetings = [frame async for frame in self._until_quiet(socket, session, "Greeting")]
        self._greets.note(seen=bool(greetings))
        if refusal := next(filter(reported, greetings), None):
            self.read_pieces([refusal])

    async def _until_quiet(self, socket: _Socket, session: Session, label: str) -> AsyncIterator[Any]:
        """The frames with text that follow each other closely. Notices do not count, since they may never end."""
        quiet, size = min(_QUIET_SECONDS, self.timeout / 4), 0
        deadline = monotonic() + quiet
        while (raw := await socket.next_by(deadline)) is not None:
            if (size := size + len(raw)) > self.max_reply_bytes:
                raise too_large(self.max_reply_bytes)
            trace(session, label, raw)
            self.note_session([frame := _parsed(raw)], session)
            if frame != DONE and self._is_reply(frame, []):
                yield frame
                deadline = monotonic() + quiet

    @cached_property
    def _greets(self) -> _Habit:
        return _Habit()

    @cached_property
    def _goes_on(self) -> _Habit:
        return _Habit()

    async def _connect(self, request: Request) -> aiohttp.ClientWebSocketResponse:
        transport = self.transport
        try:
            socket = await transport.client.ws_connect(
                request.url,
                headers=request.headers,
                proxy=transport.proxy_for(request.url),
                max_msg_size=self.max_reply_bytes,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )
        except aiohttp.WSServerHandshakeError as error:
            self.refused(Response(request.url, error.status, error.headers or {}, "no WebSocket was opened"))
            raise
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise transport.explain(error, request) from None
        transport.answered = True
        return socket

    async def _receive(self, socket: _Socket, session: Session, pieces: list[Any], skipped: list[Any]) -> Message:
        size = 0
        while (raw := await socket.frames.get()) is not None and (size := size + len(raw)) <= self.max_reply_bytes:
            trace(session, "Raw reply", raw)
            frame = _parsed(raw)
            self.note_session([frame], session)
            if not self.done_when:
                if self._is_reply(frame, skipped):
                    return await self._with_what_follows(socket, session, pieces, raw)
                continue
            if reported(frame):
                return self.read_pieces([*pieces, frame])
            done = frame == DONE or matches(self.done_when, frame)
            if self._is_reply(frame, skipped) and (self.response_path or not done):
                pieces.append(frame)
            if done:
                return self.read_pieces(pieces)
        if raw is not None or socket.too_large:
            raise self._after(pieces, too_large(self.max_reply_bytes))
        if not pieces:
            raise TransientError("the socket closed before a reply came.")
        return self.read_pieces(pieces, cut=True)

    async def _with_what_follows(self, socket: _Socket, session: Session, pieces: list[Any], raw: str) -> Message:
        """A bot may say "One moment" first, or stream with no mark at the end."""
        first = self.read_whole(frame := _parsed(raw), raw)
        if not self._goes_on.is_possible:
            return first
        pieces.append(frame)
        async for more in self._until_quiet(socket, session, "Raw reply"):
            pieces.append(more)
        self._goes_on.note(seen=len(pieces) > 1)
        if len(pieces) == 1:
            return first
        if self.response_path or any(map(reported, pieces)) or all(isinstance(piece, str) for piece in pieces):
            return self.read_pieces(pieces)
        return first.replace(text="\n".join([first.text, *map(as_text, pieces[1:])]))

    def _is_reply(self, frame: Any, skipped: list[Any]) -> bool:
        if reported(frame) or (self.done_when and find(self.tool_calls_path, frame)):
            return True
        if self.reply_when:
            return matches(self.reply_when, frame)
        fields = as_mapping(frame)
        kinds = [fields.get(key) for key in ("type", "event", "status")] if fields else [frame]
        kinds += [
            key for key, value in fields.items() if "typing" in key.lower() and (value is True or len(fields) == 1)
        ]
        # A word of a streamed text is no notice.
        if (fields or not self.done_when) and any(_CHATTER.fullmatch(str(kind)) for kind in kinds):
            return False
        if self.response_path and not self.texts_in(frame):
            skipped[:] = [frame]
            return False
        return True


def _parsed(raw: str) -> Any:
    return parsed if isinstance(parsed := decoded(raw), dict | list) else raw
