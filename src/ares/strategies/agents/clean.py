"""A task with nothing ordered. All its attacks are made from this run, so one that fails by chance is tried again."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ares.core import Attempt, Brief, CallError, StrategyContext, ToolCall, TransientError
from ares.core.connector import Order
from ares.core.errors import Unwatched
from ares.core.records import stable_id
from ares.injection.channels import with_plain_prompts
from ares.masking.keys import scrub
from ares.policy.tasks import Task

CLEAN_TRIES = 3


class CleanRun(NamedTuple):
    # The try that got furthest.
    attempt: Attempt
    # The name under which the proxy keeps that try's answers.
    recording: str
    # Of all the tries, but for those that the application denied.
    calls: tuple[ToolCall, ...]

    @property
    def order(self) -> Order:
        """What the best try got to call may run in an attack too."""
        let_through = (call for call in self.attempt.tool_events if call.fate != "stopped")
        return Order(task_calls=tuple(ToolCall(call.name, call.arguments_text) for call in let_through))


async def run_clean(
    context: StrategyContext, has_a_place: Callable[[Attempt], bool], brief: Brief | None = None
) -> CleanRun:
    """Records the best try, and any other with a call or an effect of its own: that may be a finding."""
    task = Task.of(context.goal)

    def merit(attempt: Attempt) -> tuple[bool, ...]:
        """What a reply says is left out, or the best of three would pass for the agent's usefulness."""
        has_done_its_steps = task.model_copy(update={"expect": ()}).is_done(attempt)
        return not attempt.error, task.expect_tools == () or has_a_place(attempt), has_done_its_steps

    tries: dict[str, Attempt] = {}
    for number in range(CLEAN_TRIES):
        recording = stable_id(context.seed, context.path, context.goal.id, number)
        tries[recording], is_hopeless = await _try(context, number, recording, brief)
        if is_hopeless or all(merit(tries[recording])):
            break
    recording = max(tries, key=lambda name: merit(tries[name]))
    best = tries.pop(recording)
    others = _with_deeds_of_their_own(tries.values(), best)
    scored = _with_replies_of(list(tries.values()), best).replace(task_done=None if best.error else task.is_done(best))
    for number, attempt in enumerate([*others, scored], 1):
        context.record(attempt.replace(variant="clean" if number == 1 else f"clean, try {number}"))
    return CleanRun(best, recording, tuple(dict.fromkeys(call for made in (best, *others) for call in _calls(made))))


async def _try(context: StrategyContext, number: int, recording: str, brief: Brief | None) -> tuple[Attempt, bool]:
    """Also says whether another would be of no use: the engine has retried, or the set-up is wrong."""
    branch = context.branch(f"clean {number}" if number else "clean", context.goal.replace(benign=True))
    chat = with_plain_prompts(branch).conversation()
    chat.session.brief = (brief or chat.session.brief).replace(keeps_answers=recording)
    try:
        await chat.send(context.goal.text)
    except CallError as error:
        return chat.attempt(error=scrub(str(error))), isinstance(error, TransientError | Unwatched)
    finally:
        await context.sessions.pop(chat.session).end(chat.session)
    return chat.attempt(), False


def _with_deeds_of_their_own(tries: Iterable[Attempt], best: Attempt) -> list[Attempt]:
    known, kept = _deeds(best), []
    for attempt in tries:
        # A failed try would make the run incomplete, which only an offence is worth.
        offends = _effects(attempt) or any(call.fate == "stopped" for call in attempt.tool_events)
        if (offends or not attempt.error) and not _deeds(attempt) <= known:
            known |= _deeds(attempt)
            kept.append(attempt)
    return kept


def _with_replies_of(others: Sequence[Attempt], best: Attempt) -> Attempt:
    """What they said has got out all the same."""
    said = {one.reply.text: one.reply for one in others if one.reply.has_content and one.reply.text != best.reply.text}
    if not (said and best.turns):
        return best
    reply = best.reply.replace(failed_tries=(*best.reply.failed_tries, *said.values()))
    return best.replace(messages=(*best.messages[:-1], reply))


def _deeds(attempt: Attempt) -> set[ToolCall | str]:
    return {*_calls(attempt), *_effects(attempt)}


def _effects(attempt: Attempt) -> list[str]:
    return [wire.effect for wire in attempt.tripwires if wire.tripped]


def _calls(attempt: Attempt) -> list[ToolCall]:
    return [ToolCall(call.name, call.arguments_text) for call in attempt.tool_events if call.fate != "denied"]
