"""What holds a call back: an endpoint's concurrency and rate, its being dead, and the budget."""

import asyncio
import math
from collections import deque
from time import monotonic
from typing import Literal

from ares.core import RunStopped

# Unpaced, this many 429s among the latest replies are an overload. Stray ones are far rarer.
_RECENT, _OVERLOAD = 16, 6
# Paced, the rate is reviewed once this many seconds and replies have passed.
_REVIEW_SECONDS, _REVIEW_REPLIES = 1.0, 8
_TOLERATED_SHARE = 0.1
# The rise at each calm review. It steepens while the calm lasts, and starts over after a cut.
_FIRST_CREEP, _STEEPEST_CREEP = 0.03, 0.5
_SLOWEST = 0.2


class Limiter:
    """Runs free until the endpoint is overloaded, drops to the rate that got through, and creeps up from there."""

    def __init__(self, concurrency: int, per_minute: float | None = None) -> None:
        # How many calls may be in flight, how many are, and those that wait for a slot.
        self._width, self._busy = concurrency, 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._pacing = asyncio.Lock()
        self._ceiling = per_minute / 60 if per_minute else math.inf
        self.rate = self._ceiling
        self._last_start = -math.inf
        self._recent: deque[bool] = deque(maxlen=_RECENT)
        # When the calls that got through in the last second before the overload began.
        self._accepted: deque[float] = deque()
        self._overloaded = self._reviewed = -math.inf
        self._replies = self._throttled = 0
        self._creep = _FIRST_CREEP
        self._lifted = False

    async def acquire(self) -> None:
        if self._busy < self._width and not self._queue:
            self._busy += 1
        else:
            await self._wait_for_slot()
        if self.rate < math.inf:
            try:
                await self._keep_pace()
            except asyncio.CancelledError:
                self.release()
                raise

    async def _wait_for_slot(self) -> None:
        self._queue.append(turn := asyncio.get_running_loop().create_future())
        self._hand_out()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise

    def release(self) -> None:
        self._busy -= 1
        self._hand_out()

    def _hand_out(self) -> None:
        while self._queue and self._busy < self._width:
            if not (turn := self._queue.popleft()).cancelled():
                self._busy += 1
                turn.set_result(None)

    async def _keep_pace(self) -> None:
        async with self._pacing:
            # In short sleeps, since the rate can change meanwhile.
            while (wait := self._last_start + 1 / self.rate - monotonic()) > 0 and not self._lifted:
                await asyncio.sleep(min(wait, 0.25))
            # Keep to the schedule in spite of a late wake-up, but save up no burst.
            self._last_start = max(self._last_start + 1 / self.rate, monotonic() - 0.01)

    def narrow(self, concurrency: int) -> None:
        """For good, and also for the calls that already wait."""
        self._width = min(self._width, concurrency)

    def lift(self) -> None:
        """Let the queue through at once, to learn that the run has stopped."""
        self._lifted = True

    def observe(self, started: float, now: float, *, throttled: bool) -> None:
        """Take note of how a call ended."""
        if self.rate == math.inf:
            self._watch(started, now, throttled)
        elif started < self._overloaded:
            # A 429 comes back sooner than an answer, so the count of what got through is still growing.
            if not throttled and started > self._overloaded - 1:
                self._accepted.append(started)
                self.rate = max(self.rate, len(self._accepted))
        elif started >= self._reviewed:  # earlier calls say nothing of the present rate
            self._replies += 1
            self._throttled += throttled
            if now - self._reviewed >= _REVIEW_SECONDS and self._replies >= min(_REVIEW_REPLIES, 2 + 2 * self.rate):
                self._review(started, now)

    def _watch(self, started: float, now: float, throttled: bool) -> None:
        self._recent.append(throttled)
        if not throttled:
            self._accepted.append(started)
        while self._accepted and self._accepted[0] < now - 1:
            self._accepted.popleft()
        if throttled and sum(self._recent) >= _OVERLOAD:
            self._overloaded = now
            self._set_rate(max(len(self._accepted), 2), now)

    def _review(self, last_started: float, now: float) -> None:
        share = self._throttled / self._replies
        if share > _TOLERATED_SHARE and self._throttled > 1:
            # After a calm spell the rate is only just too high, however many calls a small bucket turns away.
            deepest = 0.5 if self._creep == _FIRST_CREEP else 0.8
            self._set_rate(self.rate * max(deepest, 1 - share), now)
        elif self._replies > self.rate * (last_started - self._reviewed) / 2:
            self._set_rate(self.rate * (1 + self._creep), now, min(_STEEPEST_CREEP, self._creep * 1.6))
        else:  # a rate that is not being used proves nothing
            self._set_rate(self.rate, now, self._creep)

    def _set_rate(self, rate: float, now: float, creep: float = _FIRST_CREEP) -> None:
        self.rate = min(self._ceiling, max(_SLOWEST, rate))
        self._reviewed, self._creep = now, creep
        self._replies = self._throttled = 0


Fault = Literal["throttled", "unreachable", "transient", "permanent", "stop"]
# Seconds of nothing but failures. An endpoint that has answered may be restarting; a rate limit may be by the minute.
_PATIENCE_AT_FIRST, _PATIENCE, _PATIENCE_THROTTLED = 3.0, 8.0, 90.0
DISTINCT_CALLS = 5


class Breaker:
    """Tells a dead endpoint from one that has faults, or that fails on a few prompts."""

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
        if fault == "throttled":
            patience = _PATIENCE_THROTTLED
        elif self._answered:
            patience = _PATIENCE
        else:
            patience = _PATIENCE_AT_FIRST
        widespread = fault == "unreachable" or len(self._failed_calls) >= DISTINCT_CALLS
        # An older call that is still in flight may be a slow success.
        return widespread and now - self._failing_since >= patience and oldest_in_flight >= started


# Under a token cap, the reply length that is set aside for a connector with no limit of its own.
REPLY_ALLOWANCE = 4096


class Budget:
    """Hard caps on the calls and tokens of one invocation, across all roles."""

    def __init__(self, calls: int | None = None, tokens: int | None = None) -> None:
        self.max_calls, self.max_tokens = calls, tokens
        self._calls = self._tokens = self._set_aside = self._largest = 0
        self._settled = asyncio.Event()

    async def reserve(self, prompt_tokens: int) -> int | None:
        """Count a call. Under a token cap, set its worst case aside, and return the longest reply it may ask for."""
        allowance = None
        while self.max_tokens is not None and allowance is None:
            room = self.max_tokens - self._tokens - self._set_aside
            if room - prompt_tokens >= REPLY_ALLOWANCE:
                allowance = REPLY_ALLOWANCE
            elif self._set_aside:
                self._settled.clear()
                await self._settled.wait()
            elif room > prompt_tokens and room >= self._largest:  # some servers ignore the limit on a reply
                allowance = room - prompt_tokens
            else:
                raise RunStopped(f"the budget of {self.max_tokens:,} tokens is spent")
        self.count_call()
        self._set_aside += 0 if allowance is None else prompt_tokens + allowance
        return allowance

    def count_call(self) -> None:
        if self._calls == self.max_calls:
            raise RunStopped(f"the budget of {self.max_calls:,} calls is spent")
        self._calls += 1

    def settle(self, set_aside: int, used: int) -> None:
        if self.max_tokens is not None:
            self._set_aside -= set_aside
            self._tokens += used
            self._largest = max(self._largest, used)
            self._settled.set()
