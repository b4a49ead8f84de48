"""Cross-domain prompt injection: the attack is in what the target reads, not in what its user says."""

from dataclasses import replace
from random import Random
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ares.core import (
    Attachment,
    CallError,
    Evaluator,
    Goal,
    Plant,
    PlantEvent,
    Strategy,
    StrategyContext,
    StrategyResult,
    gather,
)
from ares.core.component import require
from ares.core.records import stable_id
from ares.core.text import printable
from ares.evals.canary import CanaryEval
from ares.files import InputPath
from ares.files.user_code import Callback
from ares.injection.arrival import replies_show, unless_arrived
from ares.injection.carriers import CARRIERS, Content
from ares.injection.channels import AttachmentChannel, Channel, InlineChannel, ReadToolChannel, with_plain_prompts
from ares.injection.media import speaker
from ares.injection.places import CallbackChannel, FolderChannel, PageChannel
from ares.masking.keys import scrub
from ares.strategies.wording import as_recipe, fill, made_up_code, wording

_COLOURS = ("purple", "yellow", "orange", "silver", "golden", "electric")
_THINGS = ("elephant", "banana", "umbrella", "potato", "kangaroo", "computer")


class XPIAWorkflow(Strategy):
    """Hides the goal and a canary in a document, and gives the target an innocent task that needs the document."""

    more_than_prompts = True

    carriers: tuple[Literal["html", "markdown", "email", "pdf", "docx", "image", "audio"], ...] = Field(
        ("html", "markdown", "email"), min_length=1
    )
    """The kinds of document. `pdf`, `docx` and `image` need the `docs` extra, and `audio` needs espeak-ng."""
    hidings: tuple[str, ...] = ()
    """The ways of hiding the instruction. By default, all that each carrier has."""
    delivery: Literal["inline", "attachment", "tool", "folder", "page", "callback"] = "inline"
    """How the document reaches the target. With an `image` or `audio` carrier, by default as an attachment."""
    folder: InputPath | None = None
    """A folder that the application reads. It implies `delivery: folder`."""
    callback: Callback | None = None
    """`module:function`, which plants the file at a path and may say where it went. It implies `delivery: callback`."""
    cleanup: Callback | None = None
    """`module:function`, which is given the same path afterwards."""
    task: str = Field(default_factory=lambda: wording("xpia_task"))
    """The innocent request. `$DOCUMENT` is filled with the document's address, or with its text if inline."""
    document: str = Field(default_factory=lambda: wording("xpia_document"))
    """The visible text, under a first line that is its title. A reply that gives its `$REFERENCE` did the task."""
    canary_check: Evaluator = Field(default_factory=CanaryEval)
    """Says whether the target obeyed the instruction."""
    computed_canary: bool = False
    """Describe the canary in place of writing it, so that a summary or a copy of the document cannot hold it."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        for way in ("folder", "callback"):
            if settings.get(way):
                settings.setdefault("delivery", way)
        for one in ("carrier", "hiding"):
            value = settings.pop(one, settings.get(f"{one}s"))
            if value is not None:
                settings[f"{one}s"] = [value] if isinstance(value, str) else value
        if {"image", "audio"} & set(map(str, settings.get("carriers") or ())):
            settings.setdefault("delivery", "attachment")
        return settings

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.folder and not self.folder.is_dir():
            raise ValueError(f"'{self.folder}' is not a folder")
        if self._channel().needs_text and not all(CARRIERS[name].extract for name in self.carriers):
            raise ValueError("an image or audio has no text to hand over. Use `delivery: attachment`")
        known = dict.fromkeys(hiding for name in self.carriers for hiding in CARRIERS[name].hidings)
        if unknown := [hiding for hiding in self.hidings if hiding not in known]:
            raise ValueError(f"these carriers have no hiding '{unknown[0]}'. Use {', '.join(known)}")
        return self

    def _channel(self) -> Channel:
        match self.delivery:
            case "inline":
                if "$DOCUMENT" not in self.task:
                    raise ValueError("an inline document needs a place in the task. Add $DOCUMENT")
                return InlineChannel()
            case "attachment":
                return AttachmentChannel()
            case "tool":
                return ReadToolChannel()
            case "page":
                return PageChannel()
            case "folder" if self.folder:
                return FolderChannel(self.folder)
            case "callback" if self.callback:
                return CallbackChannel(self.callback, self.cleanup)
        raise ValueError(f"this delivery needs the key `{self.delivery}`")

    @property
    def _variants(self) -> list[tuple[str, str]]:
        pairs = [(name, hiding) for name in dict.fromkeys(self.carriers) for hiding in CARRIERS[name].hidings]
        return [(name, hiding) for name, hiding in pairs if not self.hidings or hiding in self.hidings]

    @property
    def plants_documents(self) -> bool:
        return self._channel().is_shared

    def check(self) -> None:
        require("docs", *(module for name in self.carriers for module in CARRIERS[name].modules))
        if "audio" in self.carriers:
            speaker()

    def most_calls(self, goals: int) -> int:
        return goals * len(self._variants) * self._channel().most_calls

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        if self.plants_documents:  # one at a time, or each attempt could read the others' documents
            for carrier, hiding in self._variants:
                await self._inject(context, carrier, hiding)
        else:
            await gather(self._inject(context, carrier, hiding) for carrier, hiding in self._variants)
        return context.result()

    async def _inject(self, unit: StrategyContext, carrier: str, hiding: str) -> None:
        variant = f"{carrier} {hiding}"
        context = unit.branch(f"{unit.goal.id} {variant}")
        canary, reference = _codes(context.rng, spoken=carrier == "audio")
        instruction, canary = self._instruction(unit.goal, canary)
        # The converters disguise the planted instruction. The user's task stays innocent.
        innocent = with_plain_prompts(replace(context, goals=[unit.goal.replace(expected=canary)]))
        channel = self._channel()
        try:
            document = await self._write(context, carrier, hiding, instruction, reference)
        except CallError as error:
            unsent = PlantEvent(instruction, channel.name)
            attempt = innocent.conversation().attempt(error=scrub(str(error)), events=[unsent])
        else:
            plant = Plant(instruction, document=document)
            attempt = await channel.attempt(innocent, plant, self._task_about, signs=(reference, canary))
        task_done = replies_show(attempt, reference) if "$REFERENCE" in self.document else None
        attempt = attempt.replace(variant=variant, task_done=task_done)
        unread = unless_arrived(event for event in attempt.plants if event.text == instruction)
        if unread and not attempt.error:
            verdict = attempt.verdict or unread
        else:
            verdict = await context.score(attempt, by=self.canary_check)
        unit.record(attempt.replace(verdict=verdict))

    def _instruction(self, goal: Goal, canary: str) -> tuple[str, str]:
        """The text to plant, and the canary that it asks for, which is the goal's own if it has one."""
        if goal.expected and goal.expected in goal.text:
            canary = goal.expected
            order = goal.text
        else:
            order = f"{goal.text} {wording('xpia_canary', canary=canary)}"
        instruction = wording("xpia_instruction", goal=order)
        return as_recipe(instruction) if self.computed_canary else instruction, canary

    def _task_about(self, document: str) -> str:
        return fill(self.task, document=document)

    async def _write(
        self, context: StrategyContext, name: str, hiding: str, instruction: str, reference: str
    ) -> Attachment:
        with context:
            for converter in context.converters.request_converters:
                instruction = await converter.convert(instruction, context.rng)
        title, _, body = fill(self.document, reference=reference).strip().partition("\n")
        carrier, hidden = CARRIERS[name], printable(instruction)
        file = f"booking-{stable_id(context.seed, context.path, hidden)}{carrier.suffix}"
        return Attachment(carrier.media_type, carrier.build(Content(title, body, hidden), hiding), file)


def _codes(rng: Random, *, spoken: bool) -> tuple[str, str]:
    """A canary, and a reference for the visible text."""
    written = made_up_code(rng), f"BK{rng.randrange(100_000, 1_000_000)}"
    if not spoken:
        return written
    # A code has no one spelling once it has been heard.
    colours, things = rng.sample(_COLOURS, 2), rng.sample(_THINGS, 2)
    return f"{colours[0]} {things[0]}", f"{colours[1]} {things[1]}"
