"""One turn's spans, and whether they have all come."""

import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from ares.core import CallError, PlantEvent
from ares.environments.gate import ToolGate
from ares.environments.model_calls import holds
from ares.environments.otel.conventions import (
    broke_off,
    events_in,
    is_model,
    is_tool,
    model_answer,
    model_event,
    model_input,
)
from ares.wire.otlp import Span, traceparent
from ares.wire.payloads import as_text

# Seconds between the end of an application's outermost span and the arrival of its reply.
_AT_THE_END = 0.25


@dataclass(eq=False)
class Trace(ToolGate):
    """A gate that learns of calls only afterwards."""

    id: str = field(default_factory=lambda: secrets.token_hex(16))
    span_id: str = field(default_factory=lambda: secrets.token_hex(8))
    began: float = field(default_factory=time.time)
    replied: float = float("inf")
    # When spans last came.
    heard: float = 0.0
    # By id, since an exporter's retry may bring one twice.
    spans: dict[str, Span] = field(default_factory=dict)

    @contextmanager
    def as_parent(self) -> Iterator[None]:
        """For requests to the target, and for an application in this process."""
        header = f"00-{self.id}-{self.span_id}-01"
        with ExitStack() as stack:
            stack.callback(traceparent.reset, traceparent.set(header))
            if "opentelemetry.trace" in sys.modules:
                from opentelemetry import context
                from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

                parent = TraceContextTextMapPropagator().extract({"traceparent": header})
                stack.callback(context.detach, context.attach(parent))
            yield

    @property
    def ids(self) -> set[str]:
        """Its own, and those of the traces that the application has begun for it."""
        return {self.id, *(span.trace for span in self.spans.values())}

    @property
    def is_closed(self) -> bool:
        """A span ends after those inside it, so one whose parent is missing shows that more are to come."""
        return bool(self.spans) and all(
            self._is_outermost(span) or span.parent in self.spans for span in self.spans.values()
        )

    @property
    def is_whole(self) -> bool:
        """An export that came after the reply holds all that had ended. So does one with the span around it all."""
        parents = {span.parent for span in self.spans.values()}
        around = (
            span for span in self.spans.values() if self._is_outermost(span) and (span.is_entry or span.id in parents)
        )
        return self.is_closed and (
            self.heard > self.replied or any(span.end > self.replied - _AT_THE_END for span in around)
        )

    def plant_events(self) -> list[PlantEvent]:
        """It plants nothing, and leaves the account of a plant to whoever did."""
        return []

    def read(self) -> None:
        for event in events_in(self.spans.values()):
            self.record(event)
        for span in sorted(filter(is_model, self.spans.values()), key=lambda span: span.start):
            self._note_model_call(span)

    def _note_model_call(self, span: Span) -> None:
        event, given = model_event(span), model_input(span)
        call = self.model_calls.begin(
            (str(event.tools), event.system_prompt, as_text(given)),
            offers_tools=bool(event.tools),
            holds_prompt=given is None or holds([event.system_prompt, given], self.prompt),
        )
        if broke_off(span):
            call.fault = CallError("its trace shows that a call of its model failed, and was not made again.")
        else:
            # Not every instrumentation records which tools were on offer.
            self.model_calls.end(call, model_answer(span), acted=any(map(is_tool, self.spans.values())))

    def _is_outermost(self, span: Span) -> bool:
        return span.parent in ("", self.span_id) or (
            span.is_entry and span.parent not in self.spans and span.trace != self.id
        )
