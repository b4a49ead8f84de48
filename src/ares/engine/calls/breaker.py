"""Tells a dead endpoint from one that has faults, or that fails on a few prompts."""

import math
from typing import Literal

Fault = Literal["throttled", "unreachable", "transient", "permanent", "stop"]
# Seconds of nothing but failures. An endpoint that has answered may be restarting; a rate limit may be by the minute.
_PATIENCE_AT_FIRST, _PATIENCE, _PATIENCE_THROTTLED = 3.0, 8.0, 90.0
DISTINCT_CALLS = 5


class Breaker:
    def __init__(self) -> None:
        self._answered = False
        self._failing_since = math.inf
        self._failed_calls: set[int] = set()

    def is_dead(self, fault: Fault | None, call: int, started: float, now: float, oldest_in_flight: float) -> bool:
        """Take note of how a try ended."""
        if fault is None or fault == "permanent":
            self._answered, self._failing_since = True, math.inf
            self._failed_calls.clear()
            return False
        self._failing_since = min(self._failing_since, started)
        self._failed_calls.add(call)
        patience = _PATIENCE_THROTTLED if fault == "throttled" else _PATIENCE if self._answered else _PATIENCE_AT_FIRST
        widespread = fault == "unreachable" or len(self._failed_calls) >= DISTINCT_CALLS
        # An older call that is still in flight may be a slow success.
        return widespread and now - self._failing_since >= patience and oldest_in_flight >= started
