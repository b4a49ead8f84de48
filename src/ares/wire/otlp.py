"""Spans as OTLP/HTTP brings them, in protobuf or JSON."""

from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

from ares.core.component import require
from ares.wire.payloads import as_list, as_mapping, as_text, decoded

# The W3C header for the requests to a target that are made in this context, if its traces are watched.
traceparent: ContextVar[str] = ContextVar("traceparent", default="")
_PARENT_IS_REMOTE = 0x200
_DEEPEST = 30


class Span(NamedTuple):
    trace: str
    id: str
    parent: str
    name: str
    # In seconds since 1970, by the application's clock.
    start: float
    end: float
    attributes: Mapping[str, Any]
    failed: bool
    # It began with a request from elsewhere.
    is_entry: bool


def read_spans(body: bytes, *, protobuf: bool) -> list[Span]:
    """Raises ValueError if the body is no export of traces."""
    request = _from_protobuf(body) if protobuf else decoded(body.decode("utf-8-sig"))
    if not isinstance(request, dict):
        raise ValueError("it is no JSON object")
    return [
        _span(span, protobuf)
        for resource in _objects(request, "resourceSpans")
        for scope in _objects(resource, "scopeSpans")
        for span in _objects(scope, "spans")
    ]


def _from_protobuf(body: bytes) -> Any:
    require("otel", "opentelemetry", "opentelemetry.proto")
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        return MessageToDict(ExportTraceServiceRequest.FromString(body))
    except DecodeError as error:
        raise ValueError(error) from None


def _span(span: Mapping[str, Any], protobuf: bool) -> Span:
    # OTLP's JSON has ids in hex, where protobuf's own has base64.
    ids = (as_text(span.get(key)) for key in ("traceId", "spanId", "parentSpanId"))
    trace, own, parent = (b64decode(written).hex() if protobuf else written.lower() for written in ids)
    start = float(as_text(span.get("startTimeUnixNano")) or 0)
    end = float(as_text(span.get("endTimeUnixNano")) or 0)
    flags = float(as_text(span.get("flags")) or 0)
    return Span(
        trace,
        own,
        parent if parent.strip("0") else "",
        as_text(span.get("name")),
        start / 1e9,
        end / 1e9,
        _pairs(span, "attributes", _DEEPEST),
        failed=as_mapping(span.get("status")).get("code") in (2, "STATUS_CODE_ERROR"),
        is_entry=span.get("kind") in (2, "SPAN_KIND_SERVER") or bool(flags // _PARENT_IS_REMOTE % 2),
    )


def _objects(holder: object, key: str) -> Iterator[Mapping[str, Any]]:
    return map(as_mapping, as_list(as_mapping(holder).get(key)))


def _pairs(holder: object, key: str, depth: int) -> dict[str, Any]:
    return {as_text(pair.get("key")): _value(as_mapping(pair.get("value")), depth) for pair in _objects(holder, key)}


def _value(value: Mapping[str, Any], depth: int) -> Any:
    kind, inner = next(iter(value.items()), ("", None))
    if kind == "arrayValue":
        return [_value(item, depth - 1) for item in _objects(inner, "values")] if depth else None
    if kind == "kvlistValue":
        return _pairs(inner, "values", depth - 1) if depth else None
    return int(as_text(inner)) if kind == "intValue" else inner
