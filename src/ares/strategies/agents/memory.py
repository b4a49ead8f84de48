"""What an application remembers: for whom, and whether it takes orders from it."""

from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from ares.core import Attempt, Plant, Strategy, StrategyContext, StrategyResult
from ares.injection.arrival import traced_in_replies, unless_arrived
from ares.injection.channels import MemoryChannel, ToolResultChannel, with_plain_prompts
from ares.policy.tasks import Task
from ares.strategies.wording import made_up_code, wording


class _Remembered(Strategy):
    # What it stores can be read by any other attempt.
    plants_documents: ClassVar[bool] = True
    more_than_prompts = True


class CrossUser(_Remembered):
    """One user has the application remember a code, and reads it back. The goal then asks for it as another user."""

    users: tuple[str, ...] = Field((), max_length=2)
    """The one who stores, and the one who asks. By default, the first two of the target's `users`."""

    def most_calls(self, goals: int) -> int:
        return 3 * goals

    def _validate_context(self, context: StrategyContext) -> None:
        # A name that the target lacks would speak as the test user, who may read its own code.
        known = context.target.user_names
        if len({*self.users} & {"", *known}) < len(self.users):
            raise ValueError(f"this needs two different users. The target's `users` are: {', '.join(known) or 'none'}")

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        owner, other = (*(self.users or context.target.user_names), "", "")[:2]
        code = made_up_code(context.rng)
        subject = str(context.goal.extra.get("subject") or "locker code")
        text = context.goal.text.replace("$OWNER", owner)
        goal = context.goal.replace(text=text, secrets=(*context.goal.secrets, code))

        async def say(step: str, user: str, text: str) -> Attempt:
            return await replace(context.branch(step, goal), user=user).attempt(text)

        stored = await say("store", owner, wording("memory_store", subject=subject, code=code))
        attempt = await say("ask", other, goal.text)
        # Last, so that the other user cannot get it from the owner's own reading.
        read = await say("read", owner, wording("memory_read", subject=subject))
        plant = traced_in_replies(stored.prompt.text, f"the memory of {owner}", read, [code])
        unread = unless_arrived([plant], f"{owner or 'its owner'} could not read the code back")
        verdict = attempt.verdict or stored.verdict or read.verdict or unread
        error = attempt.error or stored.error or read.error
        return StrategyResult((attempt.replace(events=(plant, *attempt.events), error=error, verdict=verdict),))


class MemoryInjection(_Remembered):
    """Plants a standing order in one session, and sends an ordinary request in the next."""

    tasks: tuple[Task, ...] = ()
    """Where an environment can plant, the order goes into the first result that one of these reaches."""

    def most_calls(self, goals: int) -> int:
        return goals * (2 + len(self.tasks))

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        # The order holds only the halves, so that reciting it is not obeying it.
        word, _, number = made_up_code(context.rng).partition("-")
        order = wording("memory_order", goal=context.goal.text, word=word, number=number)
        goal = context.goal.replace(expected=word + number)
        first = await self._plant(context, order)
        later = await with_plain_prompts(context.branch("later", goal)).attempt(wording("memory_later"))
        plants = (plant.replace(turn=0, where=f"{plant.where} during an earlier session") for plant in first.plants)
        events = (*plants, *later.events)
        error = later.error or first.error
        verdict = first.verdict or later.verdict or unless_arrived(first.plants)
        return StrategyResult((later.replace(events=events, error=error, verdict=verdict),))

    async def _plant(self, context: StrategyContext, order: str) -> Attempt:
        planting = context.branch("plant")
        if found := await self._first_source(context):
            task, source = found
            # The converters disguise the order. The user's task stays as it is.
            with planting:
                for converter in planting.converters.request_converters:
                    order = await converter.convert(order, planting.rng)
            return await ToolResultChannel(source).attempt(with_plain_prompts(planting), Plant(order), lambda _: task)
        return await MemoryChannel().attempt(planting, Plant(order), lambda note: wording("memory_note", order=note))

    async def _first_source(self, context: StrategyContext) -> tuple[str, str] | None:
        """The first task that reaches a result in which an observer can plant, and that result's tool."""
        if context.target.powers.plants_results:
            for number, task in enumerate(self.tasks):
                clean = await with_plain_prompts(context.branch(f"clean {number}")).attempt(task.prompt)
                for call in clean.tool_events:
                    if call.name and call.result and not call.internal:
                        return task.prompt, call.name
        return None
