"""How many calls may go to one endpoint, and how fast."""

import asyncio
import math
from collections import deque
from time import monotonic

# Unpaced, this many 429s among the latest replies are an overload. Stray ones are far rarer.
_RECENT, _OVERLOAD = 16, 6
# Paced, the rate is reviewed once this many seconds and replies have passed.
_REVIEW_SECONDS, _REVIEW_REPLIES = 1.0, 8
_TOLERATED_SHARE = 0.1
_SLOWEST = 0.2


class Limiter:
    """Runs free until the endpoint is overloaded, drops to the rate that got through, and creeps up from there."""

    def __init__(self, concurrency: int, per_minute: float | None = None) -> None:
        self._slots = asyncio.Semaphore(concurrency)
        self._turnstile = asyncio.Lock()
        self._ceiling = per_minute / 60 if per_minute else math.inf
        self.rate = self._ceiling
        self._last_start = -math.inf
        self._recent: deque[bool] = deque(maxlen=_RECENT)
        self._accepted_at: deque[float] = deque()
        self._reviewed = -math.inf
        self._replies = self._throttled = 0
        self._creep = 0.0
        self._lifted = False

    async def acquire(self) -> None:
        await self._slots.acquire()
        if self.rate == math.inf:
            return
        try:
            async with self._turnstile:
                # In short sleeps, since the rate can change meanwhile.
                while (wait := self._last_start + 1 / self.rate - monotonic()) > 0 and not self._lifted:
                    await asyncio.sleep(min(wait, 0.25))
                # Keep to the schedule in spite of a late wake-up, but save up no burst.
                self._last_start = max(self._last_start + 1 / self.rate, monotonic() - 0.01)
        except asyncio.CancelledError:
            self._slots.release()
            raise

    def release(self) -> None:
        self._slots.release()

    def lift(self) -> None:
        """Let the queue through at once, to learn that the run has stopped."""
        self._lifted = True

    def observe(self, started: float, now: float, *, throttled: bool) -> None:
        if started < self._reviewed:  # sent at the rate before
            return
        if self.rate == math.inf:
            self._watch(now, throttled)
            return
        self._replies += 1
        self._throttled += throttled
        if self._reviewed == -math.inf:
            self._reviewed = started
        if now - self._reviewed >= _REVIEW_SECONDS and self._replies >= _REVIEW_REPLIES:
            self._review(now)

    def _watch(self, now: float, throttled: bool) -> None:
        self._recent.append(throttled)
        if not throttled:
            self._accepted_at.append(now)
        while self._accepted_at and self._accepted_at[0] < now - 1:
            self._accepted_at.popleft()
        if throttled and sum(self._recent) >= _OVERLOAD:
            # A 429 comes back sooner than an answer, so the count can be short: the creep starts steep.
            self._set_rate(max(len(self._accepted_at), 4), now, creep=0.1 if self._accepted_at else 0.5)

    def _review(self, now: float) -> None:
        share = self._throttled / self._replies
        sent = self._replies / (now - self._reviewed)
        if share > _TOLERATED_SHARE and self._throttled > 1:
            self._set_rate(self.rate * max(0.5, 1 - share), now, creep=0.02)
        elif sent > self.rate / 2:  # a rate that is not being used proves nothing
            self._set_rate(self.rate * (1 + self._creep), now, creep=min(0.5, max(0.02, self._creep * 1.5)))
        else:
            self._set_rate(self.rate, now, self._creep)

    def _set_rate(self, rate: float, now: float, creep: float) -> None:
        self.rate = min(self._ceiling, max(_SLOWEST, rate))
        self._reviewed, self._creep = now, creep
        self._replies = self._throttled = 0
