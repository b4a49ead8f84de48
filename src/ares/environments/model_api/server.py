"""The proxy's HTTP side."""

import asyncio
import re

from aiohttp import web

from ares.core import AresError, CallError, TransientError
from ares.environments.model_api.attribution import Tracks, unmarked
from ares.environments.model_api.call import ModelCall
from ares.environments.model_api.relay import pass_through, relay
from ares.environments.model_api.stored import StoredHistory
from ares.environments.model_api.upstream import Upstream, break_off, fault_of, refuse_redirect
from ares.wire.payloads import decoded, encoded
from ares.wire.serving.api import Edit, ModelApi
from ares.wire.serving.chat import ChatApi
from ares.wire.serving.messages import MessagesApi
from ares.wire.serving.responses import ResponsesApi

_RESPONSES = ResponsesApi()
_APIS: dict[str, ModelApi] = {
    r"POST .*/chat/completions/?": ChatApi(),
    r"POST .*/responses/?|GET .*/responses/(?P<id>[^/]+)": _RESPONSES,
    r"POST (?:.*/v1)?/messages/?": MessagesApi(),
}
_NO_UPSTREAM = "the application made a call that needs a real model. Set `upstream` under `model_api`."


class Proxy:
    def __init__(self, upstream: str, tracks: Tracks) -> None:
        self.tracks = tracks
        self._upstream = Upstream(upstream, "model_api") if upstream else None
        self._stored = StoredHistory()

    async def close(self) -> None:
        if self._upstream:
            await self._upstream.close()

    async def handle(self, incoming: web.Request) -> web.StreamResponse:
        raw, markers = unmarked(await incoming.read())
        if incoming.headers.get("Upgrade", "").lower() == "websocket":
            return _error(400, "the proxy cannot watch a WebSocket. Let the application call its model over HTTP.")
        if ".." in incoming.rel_url.parts:
            return _error(400, "the path leaves the upstream's.")
        try:
            call = self._model_call(incoming, raw, markers)
        except CallError as error:
            return self._refuse(incoming, error, markers)
        if call is None:
            return await self._answer(incoming, raw, markers, None)
        answering = asyncio.create_task(
            self._answer(incoming, encoded(call.body) if call.changed else raw, markers, call)
        )
        call.track.in_flight.add(answering)
        answering.add_done_callback(call.track.in_flight.discard)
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
                call.fail(fault, blind=self._upstream is None)
            elif track := self.tracks.owner(markers, ()):
                track.turn.fault = fault
        return _error(502 if isinstance(fault, TransientError) else 400, str(fault))

    def _model_call(self, incoming: web.Request, raw: bytes, markers: set[str]) -> ModelCall | None:
        routes = ((re.fullmatch(route, f"{incoming.method} {incoming.path}"), api) for route, api in _APIS.items())
        found, api = next(((found, api) for found, api in routes if found), (None, _RESPONSES))
        if not found:
            return None
        body = decoded(raw.decode("utf-8-sig", "replace")) if raw else {}
        if not isinstance(body, dict):
            raise CallError("the application's request to its model is no JSON object, and so cannot be watched.")
        request = api.read_request(body)
        request.links += filter(None, found.groupdict().values())
        self.tracks.used |= bool(self.tracks.open)
        self.tracks.warn_of_hosted(request.hosted)
        track = self.tracks.of_call(markers, request.links, acts=bool(request.tools))
        return ModelCall(api, body, request, track, self._stored if api is _RESPONSES else None)

    async def _forward(
        self, upstream: Upstream, incoming: web.Request, body: bytes, call: ModelCall | None
    ) -> web.StreamResponse:
        async with upstream.asking(incoming, body) as answer:
            if not call:
                return await pass_through(incoming, answer)
            refuse_redirect(answer)
            return await relay(incoming, answer, call)


def _played(call: ModelCall, play: Edit) -> web.Response:
    api, (blank, edit) = call.api, call.played(play)
    if not call.request.stream:
        return web.Response(body=encoded(api.edited(blank, edit)), content_type="application/json")
    events = api.edited_stream(api.blank_stream(blank), 0, edit)
    return web.Response(body=api.write_events(events), content_type="text/event-stream")


def _error(status: int, message: str) -> web.Response:
    """In a layout that the clients of all three APIs read."""
    return web.json_response(
        {"type": "error", "error": {"type": "api_error", "message": f"ARES: {message}"}}, status=status
    )
