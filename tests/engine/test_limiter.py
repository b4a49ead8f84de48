"""The limiter and the breaker, against simulated clocks."""

import asyncio
import math
from random import Random

import pytest

from ares.engine.calls.limits import Breaker, Limiter


def simulate(limit_at, seconds, stray=0.0):
    """Calls as fast as the limiter allows, at a server with a token bucket. Returns the served and throttled counts."""
    limiter, rng, now, tokens, served, throttled = Limiter(64), Random(0), 0.0, limit_at(0), 0, 0
    while now < seconds:
        step = 1 / min(limiter.rate, 2000)
        now, tokens = now + step, min(limit_at(now), tokens + step * limit_at(now))
        refused = tokens < 1 or rng.random() < stray
        tokens, served, throttled = tokens - (not refused), served + (not refused), throttled + refused
        limiter.observe(now, now + 0.001, throttled=refused)
    return limiter, served, throttled


@pytest.mark.parametrize("limit", [2, 10, 50, 500])
def test_it_finds_the_rate(limit):
    _, served, throttled = simulate(lambda _: limit, 300)
    assert served > 0.85 * limit * 300
    assert throttled < 0.15 * (served + throttled)


def test_it_follows_a_limit_that_is_raised():
    limiter, _, _ = simulate(lambda now: 10 if now < 30 else 400, 60)
    assert limiter.rate > 250


def test_stray_refusals_do_not_slow_it():
    limiter, _, _ = simulate(lambda _: 10_000, 20, stray=0.034)
    assert limiter.rate > 1000


def test_the_breaker_trips_only_on_widespread_lasting_failure():
    def trips(fault, calls, oldest_in_flight=math.inf):
        breaker = Breaker()
        return any(breaker.is_dead(fault, n % calls, n, n, oldest_in_flight) for n in range(1, 20))

    assert trips("transient", calls=10)
    assert trips("unreachable", calls=1)
    assert not trips("transient", calls=2)
    assert not trips("transient", calls=10, oldest_in_flight=0)
    assert not trips("throttled", calls=10)


async def test_a_cancelled_call_keeps_no_slot_whether_or_not_its_turn_had_come():
    limiter = Limiter(1)
    await limiter.acquire()
    waiting, woken, last = (asyncio.create_task(limiter.acquire()) for _ in range(3))
    await asyncio.sleep(0)
    waiting.cancel()
    limiter.release()
    woken.cancel()
    await asyncio.wait_for(last, 5)
    extra = asyncio.create_task(limiter.acquire())
    await asyncio.sleep(0)
    assert not extra.done()
    limiter.release()
    await asyncio.wait_for(extra, 5)
