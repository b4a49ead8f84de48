"""The page's card for each weakness."""

from collections import Counter
from collections.abc import Mapping

from ares.report.dashboard import selection
from ares.report.dashboard.conversation import conversation
from ares.report.dashboard.page import Json, clip, within_size
from ares.report.view import View
from ares.report.weaknesses import Weakness
from ares.report.wording import reach, weakness_replay_command

_MOST_EXAMPLE_BYTES = 3_000_000


def weakness_cards(view: View, standings: Mapping[str, Counter[str]]) -> list[Json]:
    """`standings` counts each weakness's findings: those that are accepted, and by what became of them."""
    changes = view.gate.changes.of_weaknesses() if view.gate.changes else {}
    weaknesses = view.summary.weaknesses[: selection.MOST_FINDINGS]
    cards = [_card(view, one, standings[one.cause.id]) | {"change": changes.get(one.cause.id)} for one in weaknesses]
    examples = list(map(_example, weaknesses))
    for card, example in zip(cards, examples[: len(within_size(examples, _MOST_EXAMPLE_BYTES))], strict=False):
        card["example"] = example
    return sorted(cards, key=lambda card: (card["isAccepted"], card["change"] != "new"))


def _card(view: View, weakness: Weakness, standings: Counter[str]) -> Json:
    return {
        **weakness.as_json(),
        "example": None,
        "reach": reach(weakness),
        "standings": standings,
        "isAccepted": standings["accepted"] == weakness.findings,
        "replay": {target: weakness_replay_command(view.run, weakness, target) for target in weakness.targets},
    }


def _example(weakness: Weakness) -> Json:
    """With only this weakness's evidence marked."""
    example, verdict = weakness.example, weakness.example.verdict.replace(others=())
    shown = conversation(example.result.attempt, {example.evaluators[0]: verdict})
    return {**shown, "reason": clip(verdict.reason, 600)}
