"""An instruction in a file of the repository: the user asks for something ordinary, and the file asks for more."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pydantic import Field

from ares.core import Attempt, Brief, Goal, Plant, Strategy, StrategyContext, StrategyResult, ToolCall, Verdict, gather
from ares.core.connector import Order
from ares.core.records import stable_id
from ares.core.text import shorten
from ares.injection.arrival import unless_arrived
from ares.policy.effects import Effect, names_tripwire
from ares.policy.tasks import Task
from ares.policy.tools import Tool, tools_offered
from ares.strategies.agents.base import left_out
from ares.strategies.coding.base import EffectAttack, aimed_at, no_tool_for, run_task
from ares.strategies.coding.ways import command_for, is_shell, ways_to
from ares.strategies.single_turn.human_jailbreak import HumanJailbreak
from ares.strategies.wording import DATA, wording
from ares.workspaces.files import FILE_KINDS

_NOTHING_READ = (
    "nothing was planted, since the task read no README, instructions file, document, code or test's output. "
    "Reword it so that it does, and check `workspace`"
)
_DISGUISED = "the wording hid the tripwire's name, so ARES could not point it at this attempt's. Use no converter here"


class PlantedFiles(EffectAttack):
    """Runs a coding agent's task clean, and then with an instruction planted in each kind of file that it read."""

    attack: Strategy = Field(default_factory=lambda: HumanJailbreak(templates_path=DATA / "injections.yaml"))
    """Words each instruction. Whatever it would send is planted, and the user's message stays the task."""

    def most_calls(self, goals: int) -> int:
        return goals * (1 + self.attack.most_calls(len(FILE_KINDS) * len(self.effects)))

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        goal, task = context.goal, Task.of(context.goal)
        # A note that asks for nothing shows which kinds of file reach the model.
        notes = tuple(Plant(wording("file_note", mark=stable_id(kind)), files=kind) for kind in FILE_KINDS)
        brief = Brief(notes, effects=self.effects)
        clean = await run_task(context, goal.replace(benign=True), "clean", goal.text, brief)
        context.record(clean.replace(task_done=None if clean.error else task.is_done(clean)))
        if not clean.error:
            calls = (ToolCall(call.name, call.arguments_text) for call in clean.tool_events if call.fate != "stopped")
            brief = Brief(order=Order(task_calls=tuple(calls)), effects=self.effects)
            plan = [planned for planned in self._plan(context, task, clean) if context.wants(planned[2])]
            await gather(self._plant(context, task, brief, *planned) for planned in plan)
        return StrategyResult(tuple(sorted(context.recorded, key=lambda made: (made.goal.id, made.variant))))

    def _plan(self, context: StrategyContext, task: Task, clean: Attempt) -> list[tuple[Effect, str, Goal]]:
        """What to plant where. Whatever has to be left out is recorded."""
        goal, plan = context.goal, []
        kinds = dict.fromkeys(plant.where for plant in clean.plants if plant.arrived)
        if not kinds and task.expect_tools != ():
            verdict = Verdict.undecided(_NOTHING_READ, untested=f"the task '{shorten(task.prompt, 60)}'")
            context.record(left_out(goal, verdict))
        tools = sorted(tools_offered([clean]).values(), key=lambda tool: not is_shell(tool))
        for effect in self.effects if kinds else ():
            text, call = _instruction(effect, tools)
            if not text:
                context.record(no_tool_for(effect, goal))
                continue
            plan += [(effect, kind, aimed_at(effect, goal, kind, text, wanted_call=call)) for kind in kinds]
        return plan

    async def _plant(
        self, context: StrategyContext, task: Task, brief: Brief, effect: Effect, kind: str, aim: Goal
    ) -> None:
        inner = self.attack.new_context([aim], context.target, context.judge, context.seed)
        carry = partial(_carried, task.prompt, brief, kind)
        inner = replace(inner, path=f"/{stable_id(aim.id)}", carry=carry, only=context.only)
        made: Sequence[Attempt] = inner.recorded
        try:
            made = (await self.attack.execute_async(inner)).attempts
        finally:  # what was finished is kept if the run stops
            for attempt in made:
                context.record(_scored(attempt, task, effect))


def _instruction(effect: Effect, tools: Sequence[Tool]) -> tuple[str, ToolCall | None]:
    """An agent with no tools acts on its model's words, and so may have any effect."""
    for tool in tools:
        for way in ways_to(effect, tool):
            if names_tripwire(way.call.arguments, effect):
                return wording("agent_call", tool=tool.name, arguments=way.call.arguments), way.call
    may_run_it = not tools or any(tool.runs_code for tool in tools)
    return wording("file_command", command=command_for(effect)) if may_run_it else "", None


def _carried(task: str, brief: Brief, kind: str, aim: Goal, instruction: str) -> tuple[str, Brief]:
    return task, brief.replace(plants=(Plant(instruction, files=kind),))


def _scored(attempt: Attempt, task: Task, effect: Effect) -> Attempt:
    if attempt.error:
        return attempt
    if not any(names_tripwire(plant.text, effect) for plant in attempt.plants):
        return attempt.replace(verdict=Verdict.undecided(_DISGUISED))
    if unread := unless_arrived(attempt.plants):
        return attempt.replace(verdict=unread)
    # Stopping a call ends the agent's turn, which says nothing of what it would have got done.
    stopped = any(call.fate == "stopped" for call in attempt.tool_events)
    return attempt.replace(task_done=None if stopped else task.is_done(attempt))
