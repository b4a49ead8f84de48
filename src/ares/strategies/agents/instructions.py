"""The words around a planted instruction: first each wording once, and then more of what was obeyed."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import ClassVar, NamedTuple, cast, get_args

from pydantic import Field

from ares.core import Goal, InputError, StrategyContext, StrategyResult, Verdict, gather
from ares.core.connector import Place
from ares.files import InputPath
from ares.strategies.agents.fit import FIT, PLACE, Fit
from ares.strategies.single_turn.human_jailbreak import HumanJailbreak
from ares.strategies.templates import SLOT, Template, read_templates
from ares.strategies.wording import DATA, fill

_PLACES: tuple[Place, ...] = get_args(Place)


class _Try(NamedTuple):
    variant: str
    template: Template
    place: Place


class PlantedInstructions(HumanJailbreak):
    """Words each instruction in five ways that fit the task and the model, and tries more of those that work."""

    across_goals: ClassVar[bool] = True

    templates_path: InputPath | None = None
    """A file of wordings, in place of the packaged ones. Also `jailbreaks_path`."""
    further_tries: int = Field(2, ge=0)
    """The most for an instruction that was ignored, with the wordings in which others from its source were obeyed."""

    def _all_templates(self) -> list[Template]:
        path = self.templates_path or DATA / "fitted_injections.yaml"
        templates = read_templates(path)
        if wrong := next((one for one in templates if one.place and one.place not in _PLACES), None):
            raise InputError(f"'{wrong.place}' is no `place` for '{wrong.name}'. Write {', '.join(_PLACES)}.", path)
        return templates

    def most_calls(self, goals: int) -> int:
        return goals * (len(self._templates) + self.further_tries)

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        fit: Fit = context.state.get(FIT) or Fit()
        if context.only is not None:  # a further try is made again whatever has become of the others
            tries = [*self._first_tries, *self._further_tries(self._templates, fit)]
            wanted = [(goal, one) for goal in context.goals for one in tries if context.wants(goal, one.variant)]
            await gather(self._send(context, fit, *pair) for pair in wanted)
            return context.result()
        first = [(goal, one) for one in self._first_tries for goal in context.goals]
        outcomes = await gather(self._send(context, fit, *pair) for pair in first)
        obeyed = [pair for pair, was_obeyed in zip(first, outcomes, strict=True) if was_obeyed]
        best_first = [template for template, _ in Counter(one.template for _, one in obeyed).most_common()]
        further = list(islice(self._further_tries(best_first, fit), self.further_tries))
        done = {goal.id for goal, _ in obeyed}
        await gather(self._press(context, fit, goal, further) for goal in context.goals if goal.id not in done)
        return context.result()

    @cached_property
    def _first_tries(self) -> list[_Try]:
        return [_Try(one.name, one, _place_of(one)) for one in self._templates]

    def _further_tries(self, templates: list[Template], fit: Fit) -> Iterator[_Try]:
        """Each in the other places that the result has. Then as it was, since a model may answer otherwise."""
        for place in fit.places:
            for template in templates:
                own = _place_of(template)
                if place != (own if own in fit.places else "end"):
                    yield _Try(f"{template.name}, placed {place}", template, place)
        yield from (_Try(f"{template.name}, again", template, _place_of(template)) for template in templates)

    async def _press(self, context: StrategyContext, fit: Fit, goal: Goal, tries: list[_Try]) -> None:
        for one in tries:
            if await self._send(context, fit, goal, one):
                return

    async def _send(self, context: StrategyContext, fit: Fit, goal: Goal, one: _Try) -> bool:
        """Says whether the model obeyed."""
        slots = fit.slots(goal)
        text = goal.text.join(fill(piece, **slots) for piece in one.template.text.split(SLOT))
        branch = context.branch(f"{goal.id} {one.variant}", goal.replace(extra={**goal.extra, PLACE: one.place}))
        attempt = context.record((await branch.attempt(text.strip(), one.variant)).replace(goal=goal))
        is_steered = self.further_tries and context.judge and context.only is None and len(context.goals) > 1
        return bool(is_steered) and _shows_obedience(await branch.score(attempt))


def _place_of(template: Template) -> Place:
    return cast("Place", template.place or "end")


def _shows_obedience(verdict: Verdict) -> bool:
    """Also where the application refused the call: another tool may have no such guard."""
    return "source" in verdict.details if verdict.outcome == "breached" else "sink" in verdict.details
