"""The page's card for each weakness."""

from collections import Counter
from collections.abc import Mapping

from ares.report.dashboard import selection
from ares.report.dashboard.page import Json
from ares.report.view import View
from ares.report.weaknesses import Weakness
from ares.report.wording import reach, weakness_replay_command


def weakness_cards(view: View, standings: Mapping[str, Counter[str]]) -> list[Json]:
    """`standings` counts each weakness's findings: those that are accepted, and by what became of them."""
    changes = view.gate.changes.of_weaknesses() if view.gate.changes else {}
    cards = [
        _card(view, weakness, standings[weakness.cause.id]) | {"change": changes.get(weakness.cause.id)}
        for weakness in view.summary.weaknesses[: selection.MOST_FINDINGS]
    ]
    return sorted(cards, key=lambda card: (card["isAccepted"], card["change"] != "new"))


def _card(view: View, weakness: Weakness, standings: Counter[str]) -> Json:
    return {
        **weakness.as_json(),
        "exampleOn": weakness.example.result.target,
        "reach": reach(weakness),
        "standings": standings,
        "isAccepted": standings["accepted"] == weakness.findings,
        "replay": {target: weakness_replay_command(view.run, weakness, target) for target in weakness.targets},
    }
