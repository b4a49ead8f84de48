"""One SQLite file for each run."""

from ares.store.reader import Run
from ares.store.records import ControlResult, Manifest, Part, Result, Retest, RuleReach, SuiteInfo, Untested, Usage
from ares.store.writer import RunWriter

__all__ = [
    "ControlResult",
    "Manifest",
    "Part",
    "Result",
    "Retest",
    "RuleReach",
    "Run",
    "RunWriter",
    "SuiteInfo",
    "Untested",
    "Usage",
]
