"""Hard caps on the calls and tokens of one invocation, across all roles."""

import asyncio

from ares.core import RunStopped

# Under a token cap, the reply length that is set aside for a connector with no limit of its own.
REPLY_ALLOWANCE = 4096


class Budget:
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
