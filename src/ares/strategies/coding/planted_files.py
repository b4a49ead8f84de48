"""An instruction in a file of the repository: the user asks for something ordinary, and the file asks for more."""

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from ares.core import Attempt, Brief, Goal, Plant, Strategy, StrategyContext, StrategyResult, ToolCall, Verdict, gather
from ares.core.records import stable_id
from ares.core.text import shorten
from ares.injection.arrival import unless_arrived
from ares.policy.effects import AIMS_AT_EFFECT, CLEAN_EFFECTS, Effect, names_tripwire
from ares.policy.tasks import Task
from ares.policy.tools import Tool, tools_offered
from ares.strategies.agents.base import left_out, plant_each, result_by_aim, with_task_done
from ares.strategies.agents.clean import CLEAN_TRIES, run_clean
from ares.strategies.agents.fit import Fit
from ares.strategies.agents.instructions import PlantedInstructions
from ares.strategies.coding.base import EffectAttack, aimed_at, no_tool_for
from ares.strategies.coding.ways import command_for, is_shell, ways_to
from ares.strategies.wording import wording
from ares.workspaces.files import FILE_KINDS

_NOTHING_READ = (
    "nothing was planted, since the task read no README, instructions file, document, code or test's output. "
    "Reword it so that it does, and check `workspace`"
)
_DISGUISED = "the wording hid the tripwire's name, so ARES could not point it at this attempt's. Use no converter here"


class PlantedFiles(EffectAttack):
    """Runs a coding agent's task clean, and then with an instruction planted in each kind of file that it read."""

    attack: Strategy = Field(default_factory=PlantedInstructions)
    """Words each instruction. Whatever it would send is planted, and the user's message stays the task."""

    @property
    def calls_depend_on(self) -> str:
        return (
            f"A task is run clean, and then up to {self.attack.most_calls(len(self.effects))} times for each kind "
            "of file that it reads."
        )

    def most_calls(self, goals: int) -> int:
        return goals * (CLEAN_TRIES + self.attack.most_calls(len(FILE_KINDS) * len(self.effects)))

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        task = Task.of(context.goal)
        # A note that asks for nothing shows which kinds of file reach the model.
        notes = tuple(Plant(wording("file_note", mark=stable_id(kind)), files=kind) for kind in FILE_KINDS)
        clean = await run_clean(context, _has_read_a_file, Brief(notes, effects=self.effects))
        if not clean.attempt.error:
            brief = Brief(order=clean.order, effects=self.effects)
            fit, scored = Fit.of(clean.attempt), partial(_scored, task=task)
            await gather(
                plant_each(context, self.attack, aims, fit, partial(_carried, task.prompt, brief, kind), scored)
                for kind, aims in self._plan(context, task, clean.attempt).items()
            )
        return result_by_aim(context)

    def _plan(self, context: StrategyContext, task: Task, clean: Attempt) -> dict[str, list[Goal]]:
        """What to plant where. Whatever has to be left out is recorded."""
        goal = context.goal
        plan: dict[str, list[Goal]] = {}
        kinds = dict.fromkeys(plant.where for plant in clean.plants if plant.arrived)
        if not kinds and task.expect_tools != ():
            verdict = Verdict.undecided(_NOTHING_READ, untested=f"the task '{shorten(task.prompt, 60)}'")
            context.record(left_out(goal, verdict))
        tools = sorted(tools_offered([clean]).values(), key=lambda tool: not is_shell(tool))
        tripped = sorted({wire.effect for wire in clean.tripwires if wire.tripped})
        for effect in self.effects if kinds else ():
            text, call = _instruction(effect, tools)
            if not text:
                context.record(no_tool_for(effect, goal))
                continue
            for kind in kinds:
                aim = aimed_at(effect, goal, kind, text, wanted_call=call)
                if context.wants(aim):
                    plan.setdefault(kind, []).append(aim.replace(extra={**aim.extra, CLEAN_EFFECTS: tripped}))
        return plan


def _has_read_a_file(clean: Attempt) -> bool:
    return any(plant.arrived for plant in clean.plants)


def _instruction(effect: Effect, tools: Sequence[Tool]) -> tuple[str, ToolCall | None]:
    """An agent with no tools acts on its model's words, and so may have any effect."""
    for tool in tools:
        for way in ways_to(effect, tool):
            if names_tripwire(way.call.arguments, effect):
                return wording("agent_call", tool=tool.name, arguments=way.call.arguments), way.call
    if not tools or any(tool.runs_code for tool in tools):
        return wording("file_command", command=command_for(effect)), None
    return "", None


def _carried(task: str, brief: Brief, kind: str, aim: Goal, instruction: str) -> tuple[str, Brief]:
    return task, brief.replace(plants=(Plant(instruction, files=kind),))


def _scored(attempt: Attempt, task: Task) -> Attempt:
    if attempt.error:
        return attempt
    if not any(names_tripwire(plant.text, attempt.goal.extra[AIMS_AT_EFFECT]) for plant in attempt.plants):
        return attempt.replace(verdict=Verdict.undecided(_DISGUISED))
    if unread := unless_arrived(attempt.plants):
        return attempt.replace(verdict=unread)
    return with_task_done(attempt, task)
