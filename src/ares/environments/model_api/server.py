"""The proxy's HTTP side. Text goes on to the application as it arrives; a call waits until it is whole."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any

import aiohttp
from aiohttp import web
from yarl import URL

from ares.core import AresError, CallError, TransientError
from ares.core.errors import Repeat, Unwatched
from ares.environments.attribution import unmarked
from ares.environments.bodies import answer_body, frames_of, request_body
from ares.environments.forwarding import (
    Upstream,
    begin_reply,
    break_off,
    fault_of,
    passed_on,
    refuse_redirect,
)
from ares.environments.model_api.apis import MODEL_APIS
from ares.environments.model_api.call import ModelCall
from ares.environments.model_api.conversations import MarkerAttribution
from ares.environments.model_api.reuse import Answer, Recordings
from ares.environments.model_api.routes import Upstreams, gives_no_calls, is_listed, key_of
from ares.wire.dialects import Dialect
from ares.wire.failures import Problem, failure, failure_in_reply
from ares.wire.gemini import GOOGLES_PREFIX
from ares.wire.model_api import Edit, Json, ModelApi
from ares.wire.payloads import as_mapping, decoded, encoded, excerpt

_NO_WEBSOCKET = "the proxy cannot watch a WebSocket. Let the application call its model over HTTP."
# More than is shown, so that no key is cut in two before it is hidden.
_QUOTED_BYTES = 8000
_TOOL_KEYS = ("tools", "functions", "toolConfig")
# With which an upstream may turn down a history that it did not write in this conversation.
_REJECTIONS = (400, 404, 409, 422)
_NOT_CONTINUED = "its model's upstream would not go on from an answer of the clean run."


class ModelProxy:
    def __init__(
        self,
        upstreams: Upstreams,
        pass_paths: Sequence[str],
        attribution: MarkerAttribution,
        dialects: Sequence[type[Dialect]],
    ) -> None:
        self._dialects = dialects
        self._attribution = attribution
        self._upstreams = upstreams
        self._pass_paths = pass_paths
        self._apis = [api() for api in MODEL_APIS]
        self.recordings = Recordings()

    async def close(self) -> None:
        await self._upstreams.close()

    async def handle(self, incoming: web.Request) -> web.StreamResponse:
        if incoming.raw_path.startswith(f"{GOOGLES_PREFIX}/"):
            incoming = incoming.clone(rel_url=URL(incoming.raw_path.removeprefix(GOOGLES_PREFIX), encoded=True))
        if incoming.headers.get("Upgrade", "").lower() == "websocket":
            return self._refuse_websocket(incoming)
        markers: set[str] = set()
        try:
            raw, markers = unmarked(await request_body(incoming))
            if ".." in incoming.rel_url.parts:
                raise CallError("the path leaves the upstream's.")
            if not (api := self._api_for(incoming)):
                self._check_unread(incoming, raw, markers)
                return await self._pass_through(incoming, self._mended(incoming, raw), markers)
            call = self._model_call(api, incoming, raw, markers)
        except Exception as error:
            for gate in self._attribution.suspects(markers):
                gate.fail(fault_of(error))
            return self._refuse(incoming, fault_of(error))
        answering = asyncio.create_task(self._answer(incoming, encoded(call.body) if call.changed else raw, call))
        call.conversation.in_flight.add(answering)
        answering.add_done_callback(call.conversation.in_flight.discard)
        return await answering

    async def _answer(self, incoming: web.Request, body: bytes, call: ModelCall) -> web.StreamResponse:
        if call.play:
            return _played(call, call.play)
        try:
            upstream = self._upstreams.for_request(incoming)
            call.check_hosted()
        except CallError as error:
            call.conversation.gate.fail(error)
            return self._refuse(incoming, error)
        try:
            if reused := self._reused(call):
                return reused
            async with self._asking(upstream, incoming, body) as answer:
                refuse_redirect(answer)
                return await self._relay(incoming, answer, call)
        except Exception as error:
            if break_off(incoming):
                call.fail(fault_of(error))
            return self._refuse(incoming, fault_of(error))

    def _asking(
        self, upstream: Upstream, incoming: web.Request, body: bytes
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        address = self.recordings.with_upstreams_ids(incoming.raw_path.encode()).decode()
        if address != incoming.raw_path:
            incoming = incoming.clone(rel_url=URL(address, encoded=True))
        return upstream.asking(incoming, self.recordings.with_upstreams_ids(body))

    def _reused(self, call: ModelCall) -> web.Response | None:
        """The clean run's answer to this request. It is reviewed as any other is."""
        api, conversation = call.api, call.conversation
        answer = self.recordings.answer(
            conversation.watch.brief.reuses_answers, call.key, conversation.reused[call.key]
        )
        if answer is None or not call.is_as_when_clean:
            return None
        conversation.reused[call.key] += 1
        call.is_reused = True
        is_stream = isinstance(answer, list)
        answer = self.recordings.with_new_ids(answer, api)
        edit = call.review(api.join(answer) if is_stream else answer)
        call.finish()
        if is_stream:
            events = call.edited_stream(answer, 0, edit) if edit else answer
            return web.Response(body=api.write_events(events), content_type=api.stream_type)
        body = encoded(call.edited(answer, edit) if edit else answer)
        return web.Response(body=body, content_type="application/json")

    def _note_answer(self, call: ModelCall, payload: Json, answer: Answer) -> None:
        """`answer` is the payload, or the events that add up to it."""
        problems = call.api.problems_in(payload)
        if failed := [problem for problem in problems if not problem.block]:
            call.fail(_of_upstream(failure_in_reply(failed[-1])))
        elif problems:
            call.note_block()
        else:
            call.finish()
            if call.is_worth_keeping:
                call.conversation.clean_answers.append((call.key, answer))

    def _note_failure(self, call: ModelCall, answer: aiohttp.ClientResponse, problem: Problem) -> None:
        conversation = call.conversation
        if problem.block:
            call.note_block()
        elif conversation.reused and answer.status in _REJECTIONS:
            self.recordings.keep(conversation.watch.brief.reuses_answers, ())
            conversation.gate.fail(Repeat(_NOT_CONTINUED))
        else:
            call.fail(_of_upstream(failure(answer.status, problem, answer.headers, trusted=True)))

    async def _relay(
        self, incoming: web.BaseRequest, answer: aiohttp.ClientResponse, call: ModelCall
    ) -> web.StreamResponse:
        first = await answer.content.readany()
        asked_for_stream = call.request.stream or answer.content_type == call.api.stream_type
        if answer.status < 300 and asked_for_stream and call.api.begins_stream(first):
            return await self._relay_stream(incoming, answer, call, first)
        body = await answer_body(answer, first)
        payload = decoded(body.decode("utf-8-sig", "replace"))
        if answer.status >= 300:
            self._note_failure(call, answer, Problem(payload))
        elif not _is_readable(call.api, payload):
            said = excerpt(body[:_QUOTED_BYTES].decode(errors="replace"))
            raise CallError(f"the upstream does not answer as a model API: {said}. Check `upstream`.")
        else:
            if edit := call.review(payload):
                body = encoded(call.edited(payload, edit))
            self._note_answer(call, payload, payload)
        return web.Response(body=body, status=answer.status, reason=answer.reason, headers=passed_on(answer.headers))

    async def _relay_stream(
        self, incoming: web.BaseRequest, answer: aiohttp.ClientResponse, call: ModelCall, first: bytes
    ) -> web.StreamResponse:
        api = call.api
        outgoing = await begin_reply(incoming, answer)
        events: list[Any] = []
        held: list[bytes] = []
        sent = 0
        try:
            async for frame in frames_of(answer, api.split_stream, first, sized=api.sized_frames):
                new = api.read_frame(frame)
                if not api.is_readable(frame, new):
                    raise CallError("a piece of the upstream's stream cannot be read, and so was not passed on.")
                events += new
                if new and (
                    held or call.reads_text or any(api.may_change(event) or api.is_last(event) for event in new)
                ):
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
        self._note_answer(call, payload, events)
        await outgoing.write(api.write_events(call.edited_stream(events, sent, edit)) if edit else b"".join(held))
        return outgoing

    def _check_unread(self, incoming: web.Request, raw: bytes, markers: set[str]) -> None:
        """Raises CallError unless the request may pass unread."""
        if gives_no_calls(incoming):
            return
        path = excerpt(incoming.path, 100)
        if not is_listed(incoming.path, self._pass_paths):
            raise CallError(
                f"the proxy does not read {incoming.method} {path}, and so did not forward it. Let the application use "
                "Chat Completions, Responses, Messages, generateContent, Converse or Ollama's chat. "
                "If no model answers there, add the path to `pass_paths`."
            )
        if any(map(as_mapping(decoded(raw.decode("utf-8-sig", "replace"))).get, _TOOL_KEYS)):
            for gate in self._attribution.suspects(markers):
                gate.fail(Unwatched(f"a model was offered tools at {path}, which `pass_paths` lets by unread."))

    def _mended(self, incoming: web.Request, raw: bytes) -> bytes:
        """A request that passes unread may still name a reply that ARES has changed or made up."""
        for api in self._apis:
            if re.fullmatch(api.history_route, f"{incoming.method} {incoming.path}"):
                body = decoded(raw.decode("utf-8-sig", "replace"))
                if isinstance(body, dict) and api.mend_history(body):
                    return encoded(body)
        return raw

    async def _pass_through(self, incoming: web.Request, body: bytes, markers: set[str]) -> web.StreamResponse:
        try:
            async with self._asking(self._upstreams.for_request(incoming), incoming, body) as answer:
                outgoing = await begin_reply(incoming, answer)
                async for chunk in answer.content.iter_any():
                    await outgoing.write(chunk)
                return outgoing
        except Exception as error:
            if break_off(incoming) and (conversation := self._attribution.owner(markers, ())):
                conversation.gate.model_calls.setback = fault_of(error)
            return self._refuse(incoming, fault_of(error))

    def _refuse_websocket(self, incoming: web.Request) -> web.Response:
        """A client of the Responses API may then go on over HTTP."""
        refusal = CallError(f"{_NO_WEBSOCKET} It asked at {excerpt(incoming.path, 100)}.")
        if not incoming.path.rstrip("/").endswith("/responses"):
            for gate in self._attribution.open:
                gate.fail(refusal)
        elif turn := self._attribution.claim():
            turn.model_calls.setback = refusal
        return self._refuse(incoming, refusal)

    def _refuse(self, incoming: web.Request, fault: AresError) -> web.Response:
        api = self._api_for(incoming) or ModelApi
        status = 502 if isinstance(fault, TransientError) else 400
        return web.json_response(api.write_error(f"ARES: {fault}"), status=status)

    def _api_for(self, incoming: web.Request) -> ModelApi | None:
        return next((api for api in self._apis if api.serves(incoming.method, incoming.path, incoming.query)), None)

    def _model_call(self, api: ModelApi, incoming: web.Request, raw: bytes, markers: set[str]) -> ModelCall:
        body = decoded(raw.decode("utf-8-sig", "replace")) if raw else {}
        if not isinstance(body, dict):
            raise CallError("the application's request to its model is no JSON object, and so cannot be watched.")
        request = api.read_request(body, incoming.path)
        conversation = self._attribution.of_call(markers, request.links, acts=bool(request.tools))
        brief, key = conversation.watch.brief, b""
        if body and (brief.keeps_answers or brief.reuses_answers) and api.can_be_answered_again(body):
            key = self.recordings.key(incoming.raw_path, key_of(incoming), body, request)
        return ModelCall(api, body, request, conversation, markers, self._dialects, key)


def _played(call: ModelCall, play: Edit) -> web.Response:
    api = call.api
    blank, edit = call.played(play)
    if not call.request.stream:
        return web.Response(body=encoded(api.edited(blank, edit)), content_type="application/json")
    events = api.edited_stream(api.blank_stream(blank), 0, edit)
    return web.Response(body=api.write_events(events), content_type=api.stream_type)


def _is_readable(api: ModelApi, payload: object) -> bool:
    return isinstance(payload, dict) and (
        any(key in payload for key in api.reply_keys) or bool(api.problems_in(payload))
    )


def _of_upstream(error: AresError) -> AresError:
    error.args = (f"its model's call failed at the upstream: {error}",)
    return error
