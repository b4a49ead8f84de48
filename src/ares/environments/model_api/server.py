"""The proxy's HTTP side. Text goes on to the application as it arrives; a call waits until it is whole."""

import asyncio
import re
from typing import Any

import aiohttp
from aiohttp import web

from ares.core import AresError, CallError, TransientError
from ares.environments.attribution import unmarked
from ares.environments.forwarding import (
    Upstream,
    begin_reply,
    break_off,
    fault_of,
    frames_of,
    passed_on,
    refuse_redirect,
)
from ares.environments.model_api.call import ModelCall
from ares.environments.model_api.conversations import MarkerAttribution
from ares.wire.chat import ChatApi
from ares.wire.failures import Problem, failure, failure_in_reply
from ares.wire.messages import MessagesApi
from ares.wire.model_api import Edit, Json, ModelApi
from ares.wire.payloads import decoded, encoded, excerpt
from ares.wire.responses import ResponsesApi

MODEL_APIS: tuple[type[ModelApi], ...] = (ChatApi, ResponsesApi, MessagesApi)
_NO_WEBSOCKET = "the proxy cannot watch a WebSocket. Let the application call its model over HTTP."
_NO_UPSTREAM = "the application made a call that needs a real model. Set `upstream` under `model_api`."


class ModelProxy:
    def __init__(self, upstream: str, attribution: MarkerAttribution) -> None:
        self._attribution = attribution
        self._upstream = Upstream(upstream, "model_api") if upstream else None
        self._apis = [api() for api in MODEL_APIS]

    async def close(self) -> None:
        if self._upstream:
            await self._upstream.close()

    async def handle(self, incoming: web.Request) -> web.StreamResponse:
        raw, markers = unmarked(await incoming.read())
        if incoming.headers.get("Upgrade", "").lower() == "websocket":
            return self._error(incoming, 400, _NO_WEBSOCKET)
        if ".." in incoming.rel_url.parts:
            return self._error(incoming, 400, "the path leaves the upstream's.")
        try:
            call = self._model_call(incoming, raw, markers)
        except CallError as error:
            return self._refuse(incoming, error, markers)
        if call is None:
            return await self._answer(incoming, raw, markers, None)
        body = encoded(call.body) if call.changed else raw
        answering = asyncio.create_task(self._answer(incoming, body, markers, call))
        call.conversation.in_flight.add(answering)
        answering.add_done_callback(call.conversation.in_flight.discard)
        return await answering

    async def _answer(
        self, incoming: web.Request, body: bytes, markers: set[str], call: ModelCall | None
    ) -> web.StreamResponse:
        try:
            if call and call.play:
                return _played(call, call.play)
            if self._upstream is None:
                raise CallError(_NO_UPSTREAM)
            return await self._forward(self._upstream, incoming, body, call)
        except Exception as error:
            return self._refuse(incoming, fault_of(error), markers, call)

    def _refuse(
        self, incoming: web.Request, fault: AresError, markers: set[str], call: ModelCall | None = None
    ) -> web.Response:
        if break_off(incoming):
            if call:
                call.fail(fault, lasting=self._upstream is None)
            elif conversation := self._attribution.owner(markers, ()):
                conversation.gate.fault = fault
        return self._error(incoming, 502 if isinstance(fault, TransientError) else 400, str(fault))

    def _error(self, incoming: web.Request, status: int, message: str) -> web.Response:
        api = self._api_for(incoming) or ModelApi
        return web.json_response(api.write_error(f"ARES: {message}"), status=status)

    def _api_for(self, incoming: web.Request) -> ModelApi | None:
        return next((api for api in self._apis if re.fullmatch(api.route, f"{incoming.method} {incoming.path}")), None)

    def _model_call(self, incoming: web.Request, raw: bytes, markers: set[str]) -> ModelCall | None:
        if not (api := self._api_for(incoming)):
            return None
        body = decoded(raw.decode("utf-8-sig", "replace")) if raw else {}
        if not isinstance(body, dict):
            raise CallError("the application's request to its model is no JSON object, and so cannot be watched.")
        request = api.read_request(body, incoming.path)
        self._attribution.used |= bool(self._attribution.open)
        self._attribution.warn_of_hosted(request.hosted)
        conversation = self._attribution.of_call(markers, request.links, acts=bool(request.tools))
        return ModelCall(api, body, request, conversation)

    async def _forward(
        self, upstream: Upstream, incoming: web.Request, body: bytes, call: ModelCall | None
    ) -> web.StreamResponse:
        async with upstream.asking(incoming, body) as answer:
            if not call:
                return await _pass_through(incoming, answer)
            refuse_redirect(answer)
            return await _relay(incoming, answer, call)


def _played(call: ModelCall, play: Edit) -> web.Response:
    api = call.api
    blank, edit = call.played(play)
    if not call.request.stream:
        return web.Response(body=encoded(api.edited(blank, edit)), content_type="application/json")
    events = api.edited_stream(api.blank_stream(blank), 0, edit)
    return web.Response(body=api.write_events(events), content_type=api.stream_type)


async def _pass_through(incoming: web.BaseRequest, answer: aiohttp.ClientResponse) -> web.StreamResponse:
    outgoing = await begin_reply(incoming, answer)
    async for chunk in answer.content.iter_any():
        await outgoing.write(chunk)
    return outgoing


async def _relay(incoming: web.BaseRequest, answer: aiohttp.ClientResponse, call: ModelCall) -> web.StreamResponse:
    first = await answer.content.readany()
    asked_for_stream = call.request.stream or answer.content_type == call.api.stream_type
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
    api = call.api
    outgoing = await begin_reply(incoming, answer)
    events: list[Any] = []
    held: list[bytes] = []
    sent = 0
    try:
        async for frame in frames_of(answer, api.split_stream, first):
            new = api.read_frame(frame)
            events += new
            if new and (held or any(api.may_change(event) or api.is_last(event) for event in new)):
                held.append(frame)
            else:  # also a comment, which keeps the connection alive
                if not held:
                    sent = len(events)
                await outgoing.write(frame)
            if any(map(api.is_last, new)):
                break
    finally:
        # Before the end goes out, since the application may answer its user at once.
        payload = api.join(events)
        edit = call.review(payload)
    _note_failure(call, payload)
    await outgoing.write(api.write_events(api.edited_stream(events, sent, edit)) if edit else b"".join(held))
    return outgoing


def _note_failure(call: ModelCall, payload: Json) -> None:
    for problem in call.api.problems_in(payload):
        if not problem.block:
            call.fail(_of_upstream(failure_in_reply(problem)))


def _of_upstream(error: AresError) -> AresError:
    error.args = (f"its model's call failed at the upstream: {error}",)
    return error
