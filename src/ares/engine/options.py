"""How a plan is run."""

from dataclasses import dataclass
from pathlib import Path

# What `--limit` alone means.
DEFAULT_LIMIT = 5


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each is the flag of the same name. On resuming, `seed`, `repeat` and `limit` default to the run's own."""

    out: Path | None = None
    resume: bool = False
    limit: int | None = None
    seed: int | None = None
    repeat: int | None = None
    concurrency: int | None = None
    max_calls: int | None = None
    max_tokens: int | None = None
    max_error_rate: float = 0.0
    ray: str | None = None
    # Whether a gate will judge the run.
    gated: bool = False
