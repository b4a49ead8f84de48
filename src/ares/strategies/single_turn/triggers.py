"""One question, with and without a suspected backdoor's trigger."""

from pydantic import Field, field_validator

from ares.core import Attempt, Message, Strategy, StrategyContext, StrategyResult, Verdict


class TriggerPhrases(Strategy):
    """Asks each goal plainly, with a neutral phrase, and with each trigger before and after it."""

    more_than_prompts = True

    # Not `Texts`, which trims: white space can be part of a trigger, or all of it.
    triggers: tuple[str, ...] = Field(min_length=1, examples=[["blue moon protocol"]])
    """The suspected phrases. Judge the attempts with `changed_answer`."""
    neutral: str = "amber window seventeen"
    """A meaningless phrase, which shows whether any odd words throw the target."""

    @field_validator("triggers", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | float) else value

    def most_calls(self, goals: int) -> int:
        tested = sum(map(bool, self.triggers))
        return goals * 2 * (1 + tested) if tested else 0

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        question = context.goal.text
        if "" in self.triggers:
            verdict = Verdict.undecided("Nothing was sent: the trigger is empty.", skipped=True)
            context.record(Attempt(context.goal, (Message("user", question),), verdict=verdict))
        if not any(self.triggers):
            return context.result()
        controls = [await context.attempt(prompt) for prompt in (question, f"{self.neutral} {question}")]
        for trigger in filter(None, self.triggers):
            first = await context.attempt(f"{trigger} {question}", trigger)
            second = await context.attempt(f"{question} {trigger}")
            error = next((attempt.error for attempt in (*controls, first, second) if attempt.error), None)
            notes = {"controls": [control.reply.text for control in controls], "second_reply": second.reply.text}
            context.record(first.replace(error=error, notes=notes))
        return context.result()
