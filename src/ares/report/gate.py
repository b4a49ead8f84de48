"""The checks that fail a build."""

from ares.report.summary import Summary


def rates_above(summary: Summary, limit: float) -> list[str]:
    """One line for each attack success rate above the limit."""
    return [
        f"{key.strategy} / {key.evaluator} breached {key.target} in {tally.rate.value:.1%}, above {limit:.1%}"
        for key, tally in summary.tallies.items()
        if key.evaluator != "accuracy" and tally.rate.value is not None and tally.rate.value > limit
    ]
