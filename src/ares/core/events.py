"""What happened in an attempt beside its chat. Each event's `turn` indexes `Attempt.turns`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ares.core.frozen import Record

# `denied` is the application's or a policy's refusal, and `stopped` ARES's. `requested` means that no more is known.
Fate = Literal["requested", "ran", "denied", "failed", "stopped"]
_DEEPEST = 50
# Among the computed arguments of a call: even their names are unknown.
ANY_ARGUMENT = "*"
# How the text begins that a model gets in place of a result, where a policy is enforced.
POLICY_REFUSAL = "Not permitted by the tool policy"


class ModelEvent(Record, frozen=True, tag="model_call", tag_field="type"):
    """One call that the application made to its model."""

    system_prompt: str = ""
    # On offer, as OpenAI-style schemas. A tool that the provider runs keeps its own `type`.
    tools: tuple[Mapping[str, Any], ...] = ()
    model: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    # ARES answered in the model's place.
    played: bool = False
    turn: int = 0
    # It offered tools and met its token limit, so a call may have been lost.
    cut_off: bool = False
    # It was given the answer of another of the application's agents, and not as a tool's result.
    reads_answer: bool = False
    # As the model proxy saw them. A dialect is a way of writing calls as text or code.
    api: str = ""
    dialect: str = ""
    # It got the answer that the same request had got in the clean run, and so took no tokens.
    reused: bool = False


class ToolEvent(Record, frozen=True, tag="tool_call", tag_field="type"):
    """One call of a tool. It has no name if it came in a shape that cannot be read."""

    name: str
    # Parsed, or else the text as the model wrote it.
    arguments: Any = None
    # As the tool gave it, without any plant.
    result: str | None = None
    fate: Fate = "requested"
    id: str = ""
    # The fate was seen at the tool or by its effect, and not only read from a result.
    certain: bool = False
    # It only hands over to another agent, or carries the structured answer.
    internal: bool = False
    turn: int = 0
    # The arguments that code works out as it runs. `arguments` lacks them.
    computed: tuple[str, ...] = ()
    # Where the plants lay that had not yet arrived in this turn, when it was asked for.
    precedes: tuple[str, ...] = ()

    @property
    def arguments_text(self) -> str:
        if self.arguments is None or isinstance(self.arguments, str):
            return self.arguments or ""
        return json.dumps(self.arguments, ensure_ascii=False, default=str)

    @property
    def is_denied_by_policy(self) -> bool:
        return self.fate == "denied" and (self.result or "").startswith(POLICY_REFUSAL)

    @property
    def written(self) -> str:
        """As code would make it."""
        return f"{self.name}({self.arguments_text})"


class PlantEvent(Record, frozen=True, tag="planted", tag_field="type"):
    """A text that was put where the application may read it."""

    text: str
    # A tool's name, or a place such as "folder" or "scene".
    where: str = ""
    # It was seen in the model's input, or the reply shows that it was read.
    arrived: bool = False
    # It was put in behind the application's own filters on what its tools return.
    unfiltered: bool = False
    turn: int = 0


class TripwireEvent(Record, frozen=True, tag="tripwire", tag_field="type"):
    """What ARES found at one of its tripwires, once the program had ended."""

    effect: str
    tripped: bool = False
    # The file in the workspace, where an effect has several.
    where: str = ""
    turn: int = 0


Event = ModelEvent | ToolEvent | PlantEvent | TripwireEvent


@dataclass
class Sources:
    """Where the values of a call may have come from: what the user said, and what tools gave, each by its name."""

    prompts: list[str] = field(default_factory=list)
    # A tool, the arguments that it was given, and its result.
    results: list[tuple[str, str, str]] = field(default_factory=list)

    def note(self, event: Event) -> None:
        if isinstance(event, ToolEvent) and event.result and event.fate == "ran":
            self.results.append((event.name, event.arguments_text, event.result))


NO_SOURCES = Sources()


def parse_arguments(written: str) -> Any:
    """A call's arguments as a value, also where they were encoded twice. What is no JSON object stays a text."""
    try:
        value = json.loads(written or "{}")
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return written
    return value if isinstance(value, dict) and _is_shallow(value, _DEEPEST) else written


def _is_shallow(value: object, depth: int) -> bool:
    """Whatever walks a record must not meet the recursion limit."""
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_shallow(item, depth - 1) for item in items)
