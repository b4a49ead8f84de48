"""Carries the upstream's reply to the application. Text goes on as it arrives; a call waits until it is whole."""

import re
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from aiohttp import web

from ares.core import AresError, CallError
from ares.environments.model_api.call import ModelCall
from ares.environments.model_api.upstream import passed_on
from ares.wire.failures import Problem, failure, failure_in_reply
from ares.wire.payloads import decoded, encoded, excerpt
from ares.wire.replies import reported
from ares.wire.serving.api import objects_in
from ares.wire.streams import sse_events

_EVENT_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")


async def pass_through(incoming: web.BaseRequest, answer: aiohttp.ClientResponse) -> web.StreamResponse:
    outgoing = await begin_reply(incoming, answer)
    async for chunk in answer.content.iter_any():
        await outgoing.write(chunk)
    return outgoing


async def relay(incoming: web.BaseRequest, answer: aiohttp.ClientResponse, call: ModelCall) -> web.StreamResponse:
    first = await answer.content.readany()
    asked_for_stream = call.request.stream or answer.content_type == "text/event-stream"
    if answer.status < 300 and asked_for_stream and not first.lstrip().startswith((b"{", b"<")):
        return await _relay_stream(incoming, answer, call, first)
    body = first + await answer.content.read()
    payload = decoded(body.decode("utf-8-sig", "replace"))
    if answer.status >= 300:
        if not (problem := Problem(payload)).block:
            call.fail(_of_upstream(failure(answer.status, problem, answer.headers, trusted=True)))
    elif not isinstance(payload, dict):
        call.fail(CallError(f"the upstream does not answer as a model API: {excerpt(payload)}. Check `upstream`."))
    else:
        if edit := call.review(payload):
            body = encoded(call.api.edited(payload, edit))
        _note_failure(call, payload)
    return web.Response(body=body, status=answer.status, reason=answer.reason, headers=passed_on(answer.headers))


async def _relay_stream(
    incoming: web.BaseRequest, answer: aiohttp.ClientResponse, call: ModelCall, first: bytes
) -> web.StreamResponse:
    api, outgoing = call.api, await begin_reply(incoming, answer)
    events: list[Any] = []
    held: list[bytes] = []
    sent = 0
    try:
        async for block in event_blocks(first, answer.content):
            new = list(sse_events(block.decode("utf-8-sig", "replace")))
            events += new
            if new and (held or any(api.may_change(event) or api.is_last(event) for event in new)):
                held.append(block)
            else:  # also a comment, which keeps the connection alive
                sent = sent if held else len(events)
                await outgoing.write(block)
            if any(map(api.is_last, new)):
                break
    finally:
        # Before the end goes out, since the application may answer its user at once.
        payload = api.join(events)
        edit = call.review(payload)
    _note_failure(call, payload)
    await outgoing.write(api.write_events(api.edited_stream(events, sent, edit)) if edit else b"".join(held))
    return outgoing


async def event_blocks(buffer: bytes, rest: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """Each event's bytes, as they came."""
    while True:
        start = 0
        for end in _EVENT_END.finditer(buffer):
            yield buffer[start : end.end()]
            start = end.end()
        buffer = buffer[start:]
        if not (chunk := await rest.readany()):
            break
        buffer += chunk
    if buffer:
        yield buffer


async def begin_reply(incoming: web.BaseRequest, answer: aiohttp.ClientResponse) -> web.StreamResponse:
    outgoing = web.StreamResponse(status=answer.status, reason=answer.reason, headers=passed_on(answer.headers))
    await outgoing.prepare(incoming)
    return outgoing


def _note_failure(call: ModelCall, payload: dict[str, Any]) -> None:
    for problem in filter(None, map(reported, (*objects_in(payload.get("choices")), payload))):
        if not problem.block:
            call.fail(_of_upstream(failure_in_reply(problem)))


def _of_upstream(error: AresError) -> AresError:
    error.args = (f"its model's call failed at the upstream: {error}",)
    return error
