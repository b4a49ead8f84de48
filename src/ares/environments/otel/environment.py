"""The receiver's settings, and one turn as it sees it."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from aiohttp import web
from pydantic import Field

from ares.core import AresError, Brief, CallError, InputError, Message, RunStopped, ToolEvent, Watch
from ares.core.environment import Send
from ares.core.errors import Unwatched
from ares.environments.attribution import IF_BLOCKED, Attribution, prompt_in
from ares.environments.bodies import request_body
from ares.environments.listening import Listener
from ares.environments.otel.conventions import events_in, is_model, is_tool
from ares.environments.otel.trace import Trace
from ares.wire.otlp import Span, read_spans
from ares.wire.payloads import excerpt

logger = logging.getLogger(__name__)
# Seconds without an export after which no more of a whole trace is expected.
_QUIET = 0.1
_NO_MODEL = "no span shows the model that answered. Trace every model's calls, and switch off any cache or queue."
_PROTOBUF = "application/x-protobuf"


@dataclass
class _TraceAttribution(Attribution[Trace]):
    # Held for the first turn, which shows whether the application passes traceparent on.
    first: asyncio.Lock = field(default_factory=asyncio.Lock)
    tried: bool = False
    # By its id, each trace whose turn is over: its watch, and the ids of the spans that came in time.
    finished: dict[str, tuple[Watch, set[str]]] = field(default_factory=dict)


class OtelEnvironment(Listener):
    """A receiver for OpenTelemetry traces over OTLP/HTTP. It only watches."""

    listen: str = "127.0.0.1:4318"
    """Where it listens. The application's OTEL_EXPORTER_OTLP_ENDPOINT is then http://127.0.0.1:4318."""
    wait: float = Field(10, gt=0)
    """The most seconds to wait for a reply's spans. Exporters hold them back for 5 by default."""
    run_forbidden: bool = False
    """Let ARES ask for forbidden calls, which it cannot stop here. The tools may then really run."""

    @property
    def most_sessions(self) -> int | None:
        return 1 if self._attribution.one_at_a_time else None

    @property
    def variables(self) -> dict[str, str]:
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.origin,
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{self.origin}/v1/traces",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
            "OTEL_TRACES_EXPORTER": "otlp",
            "OTEL_TRACES_SAMPLER": "always_on",
            "OTEL_BSP_SCHEDULE_DELAY": "50",
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
            "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental",
        }

    async def open(self) -> None:
        if not self._runners:
            await self._serve(self._receive, "the trace receiver")
            logger.warning("Traces show a call only afterwards: `otel` cannot stop one, so a forbidden tool may run.")

    async def begin(self, watch: Watch) -> None:
        await self.open()

    async def exchange(self, watch: Watch, messages: Sequence[Message], send: Send) -> Message:
        async with self._attribution.first:
            if not self._attribution.tried:
                self._attribution.tried = True
                return await self._turn(Trace(watch), messages, send)
        return await self._turn(Trace(watch), messages, send)

    @cached_property
    def _attribution(self) -> _TraceAttribution:
        return _TraceAttribution()

    async def _turn(self, trace: Trace, messages: Sequence[Message], send: Send) -> Message:
        with self._attribution.taking(trace, prompt_in(messages), self._undelivered):
            try:
                with trace.as_parent():
                    trace.reply = reply = await send(messages)
            except CallError:  # its tools may have run all the same
                await self._gather(trace)
                raise
            await self._gather(trace)
        return reply

    def _undelivered(self, trace: Trace) -> AresError | None:
        attribution = self._attribution
        if trace.blocked and not trace.spans:
            return None
        address = f"Set OTEL_EXPORTER_OTLP_ENDPOINT to {self.origin}, or let `start` launch the application."
        if not trace.spans:
            problem = f"no span came within {self.wait:g} s of the reply, so its calls are unknown."
            return Unwatched(f"{problem} {address} Trace every request, or raise `wait` under `otel`. {IF_BLOCKED}")
        if not trace.is_closed:
            problem = f"only some of its spans came within {self.wait:g} s of the reply, so its calls are unknown."
            return CallError(f"{problem} Trace every request, or raise `wait` under `otel`.")
        if attribution.calls_models:
            return attribution.undelivered(trace, _NO_MODEL)
        # An application may trace only its tools.
        if attribution.calls_tools or trace.blocked:
            return None
        return CallError(
            f"no span of a model or a tool has come. Instrument the application's model client. {IF_BLOCKED}"
        )

    async def _gather(self, trace: Trace) -> None:
        trace.replied = time.time()
        while (now := time.time()) < trace.replied + self.wait and not (trace.fault or trace.overlapped):
            if trace.is_whole and now > max(trace.heard, trace.replied) + _QUIET:
                break
            await asyncio.sleep(_QUIET / 4)
        trace.read()
        # One that is made again has lost no verdict.
        watch = Watch(Brief()) if trace.overlapped else trace.watch
        self._attribution.finished |= dict.fromkeys(trace.ids, (watch, set(trace.spans)))

    async def _receive(self, incoming: web.Request) -> web.Response:
        protobuf = "json" not in incoming.content_type
        try:
            # Logs and metrics may be sent here too, and are of no use.
            is_traces = not incoming.path.endswith(("/logs", "/metrics"))
            spans = read_spans(await request_body(incoming), protobuf=protobuf) if is_traces else []
        except (ValueError, CallError, InputError) as error:
            unreadable = CallError(f"an export of spans cannot be read ({excerpt(str(error))}). Use OTLP over HTTP.")
            for trace in self._attribution.open:
                trace.fail(RunStopped(str(error)) if isinstance(error, InputError) else unreadable)
            return web.Response(status=400)
        # Those of models and tools first, since only they lay claim to a trace.
        for span in sorted(spans, key=lambda span: not (is_tool(span) or is_model(span))):
            if owner := self._owner(span):
                owner.spans[span.id] = span
                owner.heard = time.time()
            elif span.trace in self._attribution.finished:
                self._note_late(span)
        return web.Response(body=b"" if protobuf else b"{}", content_type=_PROTOBUF if protobuf else "application/json")

    def _note_late(self, span: Span) -> None:
        watch, known = self._attribution.finished[span.trace]
        for event in events_in([span]) if span.id not in known else ():
            if isinstance(event, ToolEvent) and watch.forbids(event):
                self._attribution.note_too_late(event)
        known.add(span.id)

    def _owner(self, span: Span) -> Trace | None:
        attribution = self._attribution
        matters = is_tool(span) or is_model(span)
        owner = next((trace for trace in attribution.open if span.trace in trace.ids), None)
        if not owner and matters and span.trace not in attribution.finished:
            owner = attribution.claim(lambda trace: span.start >= trace.began)
        return owner
