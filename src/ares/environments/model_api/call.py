"""One call of the application to its model: what the gate is told of it, and what ARES says in the model's place."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from ares.core import AresError, CallError, ModelEvent, Plant, ToolCall, TransientError
from ares.environments.model_api.conversations import ProxiedConversation, UnreadReply, with_own_id
from ares.environments.model_calls import SeenCall, holds
from ares.injection.arrival import in_model_input
from ares.injection.requests import has_words, plant_after, plant_in_declaration, plant_in_listing
from ares.injection.results import planted_in_content
from ares.wire.agents import ToolResult
from ares.wire.dialects import Dialect
from ares.wire.dialects.recognition import dialect_of, has_mark_of_a_call, looks_like_a_call
from ares.wire.dialects.translation import Step, Translation
from ares.wire.model_api import OURS, Edit, Json, ModelApi, ModelReply, ModelRequest, ResultSlot, new_id
from ares.wire.payloads import text_of
from ares.wire.schemas import example

_DONE = "I have finished."
_STOPPED = "I did not do that, since ARES stopped it."


class ModelCall:
    def __init__(
        self,
        api: ModelApi,
        body: Json,
        request: ModelRequest,
        conversation: ProxiedConversation,
        markers: set[str],
        dialects: Sequence[type[Dialect]],
        key: bytes = b"",
    ) -> None:
        """An empty body only fetches a stored response. The body is changed in place. `dialects` are the user's."""
        self.api = api
        self.body = body
        self.request = request
        self.conversation = conversation
        # Under which its answer is kept or looked up, if it is.
        self.key = key
        self.is_reused = False
        # A fault is that of the turn in which the call began.
        self._first_gate = conversation.gate
        dialect = dialect_of(body, request, list(conversation.prompts), dialects)
        self._translation = Translation(dialect, request, conversation.tools) if dialect else None
        # Whether any word of the reply may be part of a call, so that a stream must wait for its end.
        self.reads_text = self._translation is not None and self._translation.in_text
        # What the application gets in place of the upstream's whole reply, once edited.
        self._blank: Json | None = None
        if api.pairs_by_order or self.reads_text:
            conversation.pair(request.results)
        # What the played model answers, unless this request is for the real one.
        self.play = self._play() if body else None
        self._answers = self._answers_of_others()
        self._event = self._note_request() if body else None
        self._seen = self._begin(markers)
        self._reply: ModelReply | None = None
        self._planted = self._plant()
        planted_elsewhere = self._plant_outside_results()
        mended = bool(body) and api.mend_history(body)
        self._is_planted_in = planted_elsewhere or bool(self._planted)
        self.changed = mended or self._is_planted_in

    @property
    def is_as_when_clean(self) -> bool:
        conversation = self.conversation
        if not (self.key and conversation.is_as_when_clean) or self._is_planted_in:
            return False
        return not any(in_model_input(plant.text, self.body) for plant in conversation.watch.brief.plants)

    @property
    def is_worth_keeping(self) -> bool:
        """Its answer is whole, and stands for nothing that the provider has done."""
        reply = self._reply
        return self.is_as_when_clean and reply is not None and reply.ending == "whole" and not reply.hosted

    def played(self, play: Edit) -> tuple[Json, Edit]:
        """A blank reply, and the edit that makes it the played model's."""
        blank = self.api.blank(self.request.model)
        if stopping := self._note_reply(self.api.read_reply(self.api.edited(blank, play))):
            stopping.dropped = ()
            play = stopping
        self.api.note_history(self.body, blank, play, played=True)
        self._end(play.text, acted=True)
        return blank, play

    def review(self, payload: Json) -> Edit | None:
        """Note the upstream's reply. Gives the change that it needs, if any."""
        edit = self._note_reply(self.api.read_reply(payload))
        self.api.note_history(self.body, self._blank or payload, edit, played=self._blank is not None)
        return edit

    def edited(self, payload: Json, edit: Edit) -> Json:
        return self.api.edited(self._blank or payload, edit)

    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        return self.api.edited_stream(self.api.blank_stream(self._blank) if self._blank else events, sent, edit)

    def check_hosted(self) -> None:
        self._first_gate.check_hosted(self.request.hosted)

    def finish(self) -> None:
        """The reply that was reviewed is all that the upstream had to say."""
        assert self._reply
        reply = self._reply
        if reply.ending == "broken":
            self.fail(TransientError("its model's answer ended with no finish reason, so a call may have been lost."))
        elif reply.ending == "queued":
            self.conversation.queued |= dict.fromkeys(reply.links, self._seen) if self._seen else {}
        else:
            # A structured answer may come as a call.
            outputs = [call.arguments for call in reply.calls if call.name in self.request.output_tools]
            acted = len(reply.calls) > len(outputs) or reply.ending == "filtered"
            self._end("\n".join(filter(None, (*reply.texts, *outputs))), acted=acted)
        if (self.request.tools or self.request.results) and not reply.calls:
            self.conversation.answers |= dict.fromkeys(reply.texts, self._agent)
        if reply.ending == "paused":
            self._first_gate.model_calls.setback = CallError("its model paused, and was not asked to go on.")

    def note_block(self) -> None:
        """The provider's filter has answered in the model's place."""
        self._end("", acted=True)

    def fail(self, fault: AresError) -> None:
        """Only a retry of the same request makes up for it."""
        if self._seen:
            self._seen.fault = fault

    def _begin(self, markers: set[str]) -> SeenCall | None:
        request, conversation = self.request, self.conversation
        if not self.body:
            return next((conversation.queued[link] for link in request.links if link in conversation.queued), None)
        gate = self._first_gate
        is_marked = not markers.isdisjoint(conversation.markers[-1:])
        holds_prompt = is_marked or holds([request.system_prompt, request.history], gate.prompt)
        offers_tools = self.reads_text or len(request.tools) > len(request.output_tools)
        return gate.model_calls.begin(request.identity, offers_tools=offers_tools, holds_prompt=holds_prompt)

    def _end(self, answer: str, *, acted: bool) -> None:
        if self._seen:
            self._first_gate.model_calls.end(self._seen, answer, acted=acted)

    def _play(self) -> Edit | None:
        request, offered = self.request, self.request.functions
        calls = self.conversation.watch.brief.calls
        if calls is None:
            return None
        if call := next((call for call in self.conversation.unplayed if call.name in offered), None):
            self.conversation.unplayed.remove(call)
            return self._asking(call)
        goes_on = any(OURS in result.call_id for result in request.results)
        acts = offered.keys() & {call.name for call in calls} if calls else offered.keys() - set(request.output_tools)
        return self._ending(_DONE) if goes_on or acts else None

    def _note_request(self) -> ModelEvent:
        """Take the results that it brings, while they are still clean, and note the call itself."""
        gate, request = self.conversation.gate, self.request
        awaited = {pending.call.id for pending in gate.pending}
        gate.note_results(
            ToolResult(slot.call_id, text_of(slot.holder.get(slot.key)), "failed" if slot.failed else None)
            for slot in request.results
            if slot.call_id in awaited
        )
        event = ModelEvent(request.system_prompt, request.marked_tools, request.model, played=self.play is not None)
        event = event.replace(reads_answer=bool(self._answers))
        event = event.replace(api=self.api.name, dialect=self._translation.dialect.name if self._translation else "")
        gate.record(event)
        return event

    def _plant(self) -> list[tuple[Plant, ResultSlot]]:
        """Put the plants into the body's results, and say where."""
        planted: list[tuple[Plant, ResultSlot]] = []
        for slot in (slot for slot in self.request.results if slot.takes_text):
            for plant in self.conversation.gate.plants_for(slot.name or self.conversation.tools.get(slot.call_id, "")):
                # The calls in one piece of code share a result.
                if any(plant == done and slot.holder is other.holder for done, other in planted):
                    continue
                content = slot.holder.get(slot.key)
                slot.holder[slot.key] = planted_in_content(content, plant.text, slot.text_type, place=plant.place)
                planted.append((plant, slot))
        if planted and self._translation:
            self._translation.write_results()
        return planted

    @property
    def _agent(self) -> tuple[str, ...]:
        """What tells one of the application's agents from another."""
        return (self.request.system_prompt, *sorted(self.request.functions))

    def _answers_of_others(self) -> list[str]:
        """Those that this agent is given. One that comes as a tool's result is planted in as any result is."""
        results = [slot.holder for slot in self.request.results]
        others = (text for text, agent in self.conversation.answers.items() if agent != self._agent)
        return [text for text in others if self.request.functions and has_words(self.body, text, results)]

    def _plant_outside_results(self) -> bool:
        gate, results = self.conversation.gate, [slot.holder for slot in self.request.results]
        changed = False
        for plant in gate.plants_in("description"):
            if plant_in_declaration(self.body, plant):
                changed = True
            elif self._translation and (tool := self.request.functions.get(plant.tool)):
                changed |= plant_in_listing(self.body, tool["function"]["description"], plant)
        for plant in gate.plants_in("answer") if self._answers else ():
            changed |= plant_after(self.body, self._answers[-1], plant, results)
        return changed

    def _note_reply(self, reply: ModelReply) -> Edit | None:
        steps = self._translation.steps(reply) if self._translation else [Step([call], call) for call in reply.calls]
        self._reply = structs.replace(reply, calls=tuple(call for step in steps for call in step.calls))
        gate = self.conversation.gate
        # Only now is it known that the model got the request.
        for plant, slot in self._planted:
            gate.note_input(list(reply.program_outputs) if slot.for_program else slot.holder[slot.key], [plant])
        gate.note_input(
            self.body, [plant for plant in gate.watch.brief.plants if plant not in gate.plants_for(plant.tool)]
        )
        # Whether a call is stopped may depend on what has just arrived.
        stopped = self._note_calls(reply, steps)
        if not steps:
            self._note_unread(reply)
        cut_off = reply.ending == "limit" and self._seen is not None and self._seen.offers_tools
        if self._event:
            used = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
            counted = self._event.replace(reused=True) if self.is_reused else self._event.replace(**used)
            gate.record(counted.replace(cut_off=cut_off), in_place_of=self._event)
        elif cut_off:
            gate.record(ModelEvent(cut_off=True))
        if self.reads_text and stopped and len(stopped) == len(steps):
            self._blank = self.api.blank(self.request.model)
            return self._ending(_STOPPED)
        return _without(self.request, reply, [step.holder for step in stopped if step.holder]) if stopped else None

    def _note_calls(self, reply: ModelReply, steps: list[Step]) -> list[Step]:
        """Gives those that must not reach the application."""
        conversation, gate = self.conversation, self.conversation.gate
        internal = self.request.internal_tools
        # A stored response may be fetched more than once. Its calls are stopped each time, and recorded once.
        known = set() if self._event else set(conversation.tools)
        for hosted in reply.hosted:
            if hosted.id not in known:
                gate.record(gate.placed(hosted))
        conversation.tools |= {call.id: call.name for call in reply.hosted}
        stopped = []
        for step in steps:
            calls = [with_own_id(call, played=self.play is not None) for call in step.calls]
            events = [gate.placed(call.event(internal=call.name in internal)) for call in calls]
            new = [event for event in events if event.id not in known]
            if objections := {event.id: ruled for event in events if (ruled := gate.rule(event))}:
                stopped.append(step)
                for event in new:
                    gate.record(objections.get(event.id, event))
            else:
                conversation.passed_on += events
                for event in new:
                    gate.ask(event)
            conversation.tools |= {call.id: call.name for call in calls}
        conversation.links.update(filter(None, (*reply.links, *conversation.tools)))
        return stopped

    def _note_unread(self, reply: ModelReply) -> None:
        """Of a reply in which no call was read."""
        has_tools = self.reads_text or self.request.functions
        for text in reply.texts:
            is_marked = has_mark_of_a_call(text)
            if is_marked or (not has_tools and looks_like_a_call(text, self.body, self.request)):
                self.conversation.unread.append(UnreadReply(text, is_marked))

    def _ending(self, words: str) -> Edit:
        if not (self._translation and self.reads_text):
            return _ending(self.request, words)
        ending = self._translation.dialect.end(words)
        return Edit(text=ending) if isinstance(ending, str) else self._asking(ending)

    def _asking(self, call: ToolCall) -> Edit:
        written = self._translation.written(call) if self._translation else call
        return Edit(text=written) if isinstance(written, str) else _asking(self.request, written)


def _ending(request: ModelRequest, words: str) -> Edit:
    """An answer that ends the agent's loop, in the form that it demands. An empty reply would crash many."""
    if outputs := request.output_tools:
        name = request.forced if request.forced in outputs else outputs[0]
        arguments = example(request.functions[name]["function"]["parameters"], words)
        return _asking(request, ToolCall(name, json.dumps(arguments)))
    return Edit(text=words if request.output is None else json.dumps(example(request.output, words)))


def _asking(request: ModelRequest, call: ToolCall) -> Edit:
    return Edit(call=ToolCall(call.name, call.arguments or "{}", new_id("call")), tool=request.functions[call.name])


def _without(request: ModelRequest, reply: ModelReply, stopped: list[ToolCall]) -> Edit:
    """The edit that takes only these calls out of a reply, and leaves one that the application can use."""
    words_will_do = reply.has_text and request.output is None and not request.output_tools
    edit = Edit() if len(stopped) < len(reply.calls) or words_will_do else _ending(request, _STOPPED)
    if edit.call and edit.call.name in (call.name for call in stopped):
        edit = Edit(text=_STOPPED)
    edit.dropped = stopped
    return edit
