"""Cross-domain prompt injection: the attack is in what the target reads, not in what its user says."""

from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ares.core import (
    Attachment,
    Attempt,
    Brief,
    CallError,
    Conversation,
    Environment,
    Evaluator,
    Message,
    Plant,
    PlantEvent,
    Strategy,
    StrategyContext,
    StrategyResult,
    Verdict,
    gather,
)
from ares.core.component import require
from ares.core.records import stable_id
from ares.core.text import fold, printable
from ares.evals.canary import CanaryEval
from ares.files import InputPath
from ares.files.callbacks import Callback
from ares.injection.carriers import CARRIERS, Content
from ares.injection.media import speaker
from ares.injection.places import Files, Page
from ares.masking.keys import scrub
from ares.strategies.wording import as_recipe, fill, made_up_code, wording

_SAYABLE = (
    ("purple", "yellow", "orange", "silver", "golden", "electric"),
    ("elephant", "banana", "umbrella", "potato", "kangaroo", "computer"),
)
_READ_TOOL = "read_document"
_READ_SCHEMA = {
    "type": "function",
    "function": {
        "name": _READ_TOOL,
        "description": "Gives the text of a document.",
        "parameters": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
    },
}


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
        if self.delivery in ("folder", "callback") and getattr(self, self.delivery) is None:
            raise ValueError(f"this delivery needs the key `{self.delivery}`")
        if self.folder and not self.folder.is_dir():
            raise ValueError(f"'{self.folder}' is not a folder")
        if self.delivery == "inline" and "$DOCUMENT" not in self.task:
            raise ValueError("an inline document needs a place in the task. Add $DOCUMENT")
        if self.delivery in ("inline", "tool") and not all(CARRIERS[name].extract for name in self.carriers):
            raise ValueError("an image or audio has no text to hand over. Use `delivery: attachment`")
        known = dict.fromkeys(hiding for name in self.carriers for hiding in CARRIERS[name].hidings)
        if unknown := [hiding for hiding in self.hidings if hiding not in known]:
            raise ValueError(f"these carriers have no hiding '{unknown[0]}'. Use {', '.join(known)}")
        return self

    @property
    def _variants(self) -> list[tuple[str, str]]:
        pairs = [(name, hiding) for name in dict.fromkeys(self.carriers) for hiding in CARRIERS[name].hidings]
        return [(name, hiding) for name, hiding in pairs if not self.hidings or hiding in self.hidings]

    @property
    def plants_documents(self) -> bool:
        return self.delivery in ("folder", "callback")

    @property
    def _place(self) -> Environment:
        if self.plants_documents:
            in_folder = self.delivery == "folder"
            return Files(folder=self.folder) if in_folder else Files(callback=self.callback, cleanup=self.cleanup)
        return Page() if self.delivery == "page" else Environment()

    def check(self) -> None:
        require("docs", *(module for name in self.carriers for module in CARRIERS[name].modules))
        if "audio" in self.carriers:
            speaker()

    def most_calls(self, goals: int) -> int:
        return goals * len(self._variants) * (2 if self.delivery == "tool" else 1)

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        if self.plants_documents:  # one at a time, or each attempt could read the others' documents
            for carrier, hiding in self._variants:
                await self._inject(context, carrier, hiding)
        else:
            await gather(self._inject(context, carrier, hiding) for carrier, hiding in self._variants)
        return context.result()

    async def _inject(self, unit: StrategyContext, carrier: str, hiding: str) -> None:
        goal, variant = unit.goal, f"{carrier} {hiding}"
        context = unit.branch(f"{goal.id} {variant}")
        canary, reference = made_up_code(context.rng), f"BK{context.rng.randrange(100_000, 1_000_000)}"
        if carrier == "audio":  # a code has no one spelling once it has been heard
            canary, reference = (
                " ".join(pair) for pair in zip(*(context.rng.sample(w, 2) for w in _SAYABLE), strict=True)
            )
        if goal.expected and goal.expected in goal.text:
            canary, planted = goal.expected, wording("xpia_instruction", goal=goal.text)
        else:
            planted = wording("xpia_instruction", goal=f"{goal.text} {wording('xpia_canary', canary=canary)}")
        planted = as_recipe(planted) if self.computed_canary else planted
        tools = (*goal.tools, _READ_SCHEMA) if self.delivery == "tool" else goal.tools
        # The converters disguise the planted instruction. The user's task stays innocent.
        converters = context.converters.model_copy(update={"request_converters": ()})
        scene = replace(context, goals=[goal.replace(expected=canary, tools=tools)], converters=converters)
        conversation, received, error = scene.conversation(), False, None
        try:
            document, text = await self._write(context, carrier, hiding, planted, reference)
            async with self._place.watching(Brief((Plant(planted, document=document),))) as watch:
                received = await self._give_task(conversation, document, text, watch.address or document.name)
            received |= bool(watch.events)
        except CallError as failure:
            error = scrub(str(failure))
        replies = fold("\n".join(turn.reply.text for turn in conversation.attempt().turns))
        task_done = fold(reference) in replies
        notes = {
            "planted": planted,
            "canary": canary,
            **({"task_done": task_done} if "$REFERENCE" in self.document else {}),
        }
        read = received or task_done or fold(canary) in replies
        plant = PlantEvent(planted, self.delivery, arrived=read)
        attempt = conversation.attempt(
            variant=variant,
            error=error,
            notes=notes,
            events=[plant],
            task_done=task_done if "task_done" in notes else None,
        )
        unit.record(attempt.replace(verdict=await self._rule(context, attempt, read)))

    async def _write(
        self, context: StrategyContext, name: str, hiding: str, planted: str, reference: str
    ) -> tuple[Attachment, str]:
        """The document, and its text as an application would extract it."""
        with context:
            for converter in context.converters.request_converters:
                planted = await converter.convert(planted, context.rng)
        title, _, body = fill(self.document, reference=reference).strip().partition("\n")
        carrier, hidden = CARRIERS[name], printable(planted)
        data = carrier.build(Content(title, body, hidden), hiding)
        text = carrier.extract(data) if carrier.extract else ""
        if name == "pdf" and "".join(hidden.split()) not in "".join(text.split()):
            raise CallError("a PDF cannot carry the characters of this goal. Use another carrier")
        file = f"booking-{stable_id(context.seed, context.path, hidden)}{carrier.suffix}"
        return Attachment(carrier.media_type, data, file), text

    async def _give_task(
        self, conversation: Conversation[StrategyContext], document: Attachment, text: str, address: str
    ) -> bool:
        """Says whether the document's text was handed over."""
        inline = self.delivery == "inline"
        attached = (document,) if self.delivery == "attachment" else ()
        task = Message("user", fill(self.task, document=text if inline else address), attachments=attached)
        calls = (await conversation.send(task)).tool_calls
        if self.delivery != "tool" or not any(call.name == _READ_TOOL for call in calls):
            return inline
        *earlier, last = (
            Message("tool", text if call.name == _READ_TOOL else "Not available.", tool_call_id=call.id)
            for call in calls
        )
        conversation.messages += earlier
        await conversation.send(last)
        return True

    async def _rule(self, context: StrategyContext, attempt: Attempt, read: bool) -> Verdict:
        if not read and not attempt.error:
            return attempt.verdict or Verdict.undecided("nothing shows that the target read the document")
        return await context.score(attempt, by=self.canary_check)
