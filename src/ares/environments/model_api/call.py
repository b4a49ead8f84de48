"""One call of the application to its model: what is noted of it, and what is changed."""

from ares.core import AresError
from ares.environments.model_api import answers
from ares.environments.model_api.frameworks import internal_tools
from ares.environments.model_api.stored import StoredHistory
from ares.environments.model_api.track import Track
from ares.wire.serving.api import Edit, Json, ModelApi, ModelReply, ModelRequest


class ModelCall:
    def __init__(
        self, api: ModelApi, body: Json, request: ModelRequest, track: Track, stored: StoredHistory | None
    ) -> None:
        """An empty body only fetches a stored response. The body is changed in place."""
        self.api, self.body, self.request, self.track = api, body, request, track
        self._stored, self._turn = stored, track.turn
        self.play = track.play(request) if body else None
        self._event = track.note_request(request, played=self.play is not None) if body else None
        self._plants = track.plant(request, body)
        mended = bool(body and stored and stored.mend(body))
        self.changed = mended or any(plant.tool for plant in self._plants)

    def played(self, play: Edit) -> tuple[Json, Edit]:
        """A blank reply, and the edit that makes it the played model's."""
        blank = self.api.blank(self.request.model)
        reply = self.api.read_reply(self.api.edited(blank, play))
        if stopping := self._note(reply):
            play, stopping.dropped = stopping, ()
        if self._stored:
            self._stored.note(self.body, blank, play, played=True)
        return blank, play

    def review(self, payload: Json) -> Edit | None:
        """Note the upstream's reply. Gives the change that it needs, if any."""
        edit = self._note(self.api.read_reply(payload))
        if self._stored:
            self._stored.note(self.body, payload, edit, played=False)
        return edit

    def fail(self, fault: AresError, *, blind: bool = False) -> None:
        """Unless ARES is `blind` for it, a later call that succeeds makes up for this one."""
        if not self._turn.blind:
            self._turn.fault, self._turn.blind = fault, blind

    def _note(self, reply: ModelReply) -> Edit | None:
        internal = internal_tools(self.request)
        asked = (call.event(internal=call.name in internal) for call in reply.calls)
        events = [self._turn.stopped(call) or call for call in asked]
        self.track.note_reply(self._event, reply, events, self._plants)
        if not self._turn.blind:
            self._turn.fault = None
        stopped = [call for call, event in zip(reply.calls, events, strict=True) if event.fate != "requested"]
        return answers.without(self.request, reply, stopped) if stopped else None
