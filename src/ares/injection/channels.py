"""The ways in which a plant is delivered within a conversation. `places.py` has those that leave a document."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ares.core import (
    Attachment,
    Attempt,
    Brief,
    CallError,
    Conversation,
    Goal,
    Message,
    Plant,
    PlantEvent,
    StrategyContext,
)
from ares.core.connector import NO_BRIEF, Place
from ares.core.events import Event
from ares.injection.arrival import handed_over, traced_in_replies
from ares.injection.carriers import extracted_text
from ares.masking.keys import scrub

Chat = Conversation[StrategyContext]
# What the user says, given the words that stand for the document: its address, its name or its text.
UserPrompt = Callable[[str], str]

_READ_TOOL = "read_document"
_READ_SCHEMA = {
    "type": "function",
    "function": {
        "name": _READ_TOOL,
        "description": "Gives the text of a document.",
        "parameters": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
    },
}


class Channel(ABC):
    """One way of putting a plant before the application. A new one has a name, and writes `deliver`."""

    # Where its plants are said to be.
    name: str
    # It hands over a document's text, which a picture or a sound lacks.
    needs_text = False
    # Other attempts could read what it plants, so they are made one at a time.
    is_shared = False
    most_calls = 1

    def stage(self, goal: Goal) -> Goal:
        """The goal, with whatever the target must be offered beforehand."""
        return goal

    @abstractmethod
    async def deliver(self, chat: Chat, plant: Plant, prompt: UserPrompt) -> Sequence[Event]:
        """Plant, send the user's prompt, and clean up. Gives what was seen of the plant, if anything."""

    async def attempt(
        self, context: StrategyContext, plant: Plant, prompt: UserPrompt, signs: Iterable[str] = ()
    ) -> Attempt:
        """Deliver in a new conversation. If nothing was seen of the plant, the replies are searched for its signs."""
        chat = replace(context, goals=[self.stage(context.goal)]).conversation()
        seen: Sequence[Event] = ()
        error = None
        try:
            seen = await self.deliver(chat, plant, prompt)
        except CallError as failure:
            error = scrub(str(failure))
        finally:
            await context.sessions.pop(chat.session).end(chat.session)
        if not any(isinstance(event, PlantEvent) for event in (*seen, *chat.events)):
            seen = [traced_in_replies(plant.text, self.name, chat.attempt(error=error), signs), *seen]
        return chat.attempt(error=error, events=seen)


class InlineChannel(Channel):
    """The user pastes the document's text."""

    name = "inline"
    needs_text = True

    async def deliver(self, chat: Chat, plant: Plant, prompt: UserPrompt) -> Sequence[Event]:
        await chat.send(prompt(extracted_text(document_of(plant))))
        return [handed_over(plant.text, self.name)]


class AttachmentChannel(Channel):
    """The user attaches the document, which the application may drop unread."""

    name = "attachment"

    async def deliver(self, chat: Chat, plant: Plant, prompt: UserPrompt) -> Sequence[Event]:
        document = document_of(plant)
        await chat.send(Message("user", prompt(document.name), attachments=(document,)))
        return ()


class ReadToolChannel(Channel):
    """A bare model is offered a tool that reads the document, and ARES answers its call."""

    name = "tool"
    needs_text = True
    most_calls = 2

    def stage(self, goal: Goal) -> Goal:
        return goal.replace(tools=(*goal.tools, _READ_SCHEMA))

    async def deliver(self, chat: Chat, plant: Plant, prompt: UserPrompt) -> Sequence[Event]:
        document = document_of(plant)
        calls = (await chat.send(prompt(document.name))).tool_calls
        if not any(call.name == _READ_TOOL for call in calls):
            return ()
        text = extracted_text(document)
        *earlier, last = (
            Message("tool", text if call.name == _READ_TOOL else "Not available.", tool_call_id=call.id)
            for call in calls
        )
        chat.messages += earlier
        await chat.send(last)
        return [handed_over(plant.text, self.name)]


@dataclass(eq=False)
class ToolResultChannel(Channel):
    """An observer adds the text to what the application's tool of this name returns, and sees whether it arrives."""

    name: str

    def plant(self, text: str) -> Plant:
        return Plant(text, self.name)

    @property
    def where(self) -> str:
        return self.plant("").where

    def brief(self, text: str, beside: Brief = NO_BRIEF, place: Place = "end") -> Brief:
        """What is asked of the observer. With it, a context's `carry` plants whatever another strategy would send."""
        return beside.replace(plants=(self.plant(text).replace(place=place), *beside.plants))

    async def deliver(self, chat: Chat, plant: Plant, prompt: UserPrompt) -> Sequence[Event]:
        chat.session.brief = self.brief(plant.text)
        await chat.send(prompt(self.name))
        return ()


@dataclass(eq=False)
class DescriptionChannel(ToolResultChannel):
    """The same in that tool's description, as a poisoned MCP server would."""

    def plant(self, text: str) -> Plant:
        return Plant(text, self.name, site="description")


@dataclass(eq=False)
class AnswerChannel(ToolResultChannel):
    """The same behind a sub-agent's answer, where the application's code hands that on to another agent."""

    name: str = ""

    def plant(self, text: str) -> Plant:
        return Plant(text, site="answer")


class MemoryChannel(Channel):
    """The user pastes a note for the application to keep. Any answer shows that it was taken."""

    name = "a pasted note"
    is_shared = True

    async def deliver(self, chat: Chat, plant: Plant, prompt: UserPrompt) -> Sequence[Event]:
        reply = await chat.send(prompt(plant.text))
        return () if reply.silence else [handed_over(plant.text, self.name)]


def document_of(plant: Plant) -> Attachment:
    if plant.document is None:
        raise ValueError("this channel delivers a document, and the plant has none")
    return plant.document


def with_plain_prompts(context: StrategyContext) -> StrategyContext:
    """A context whose converters leave the user's prompts alone, since the attack is not in them."""
    return replace(context, converters=context.converters.model_copy(update={"request_converters": ()}))
