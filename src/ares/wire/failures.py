"""Sorts an endpoint's failures by what should happen next."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from ares.core import AresError, CallError, Message, RunStopped, Throttled, TimedOut, TransientError, Unreachable
from ares.wire.blocks import names_a_filter, provider_block
from ares.wire.payloads import as_list, as_mapping, excerpt

_SPENT = {
    "insufficient_quota",
    "billing_not_active",
    "credit_balance_exhausted",
    "token_quota_reached",
    "billing_error",
}
_ABOUT_SAFETY = re.compile("safety|usage polic|limited access", re.IGNORECASE)
_ANSWERS = ("choices", "candidates", "output", "content", "text", "answer", "reply")
_HINTS = {404: " Check the URL and the model's name.", 405: " Check the URL and the method."}


class Problem:
    """An error body, in OpenAI's, Azure's or watsonx's layout or none."""

    def __init__(self, body: Any) -> None:
        top = as_mapping(next(iter(as_list(body)), body))
        error = top.get("error") or as_mapping(top.get("response")).get("error")
        error = error or next(iter(as_list(top.get("errors"))), top or body)
        self._body, self.fields = body, as_mapping(error)
        self.text = excerpt(self.fields.get("message") or self.fields.get("detail") or error, 300)
        inner = as_mapping(self.fields.get("innererror"))
        codes = (*map(self.fields.get, ("code", "type", "status", "status_code", "statusCode")), inner.get("code"))
        reasons = (as_mapping(detail).get("reason") for detail in as_list(self.fields.get("details")))
        self.codes = {str(code) for code in (*codes, *reasons)}

    @property
    def spent(self) -> bool:
        return bool(self.codes & _SPENT) or "credit balance is too low" in self.text

    @property
    def block(self) -> Message | None:
        """The reply to record, if the provider's content filter spoke."""
        about = as_mapping(self.fields.get("metadata"))
        at_openrouter = about.get("reasons") or about.get("patterns") or about.get("error_type") == "refusal"
        unsafe = "invalid_prompt" in self.codes and _ABOUT_SAFETY.search(self.text)
        # A reply's own text may stand beside its error, and may speak of anything.
        apart = {key: value for key, value in as_mapping(self._body).items() if key not in _ANSWERS} or self._body
        return provider_block(self.text) if at_openrouter or unsafe or names_a_filter(apart) else None


def failure(status: int, problem: Problem, headers: Mapping[str, str], *, trusted: bool = False) -> AresError:
    """`trusted` says that the credentials have worked, so that a 403 is about this request alone."""
    said = f"HTTP {status}: {problem.text}" if problem.text else f"HTTP {status}"
    if status == 402 and (wait := retry_after(headers)):  # only the calls in flight hold the credit
        return Throttled(said, wait)
    if problem.spent or status == 402:
        return RunStopped(f"the quota is spent ({said}). Add credit, then resume.")
    # A firewall answers a prompt that it dislikes with a 403 page. That must not end the run.
    forbidden = status == 403 and not trusted and not problem.text.startswith("<")
    if status in (401, 407) or forbidden or "API_KEY_INVALID" in problem.codes:
        return RunStopped(f"the credentials were refused ({said}). Check the key.")
    advice = headers.get("x-should-retry")
    if advice == "false" or (advice != "true" and status < 500 and status not in (408, 409, 425, 429)):
        return CallError(said + _HINTS.get(status, ""))
    return (Throttled if status == 429 else TransientError)(said, retry_after(headers))


def failure_in_reply(problem: Problem) -> AresError:
    """For an error that came with a status of 200, as in a stream."""
    status = next((int(code) for code in sorted(problem.codes) if re.fullmatch("[45][0-9][0-9]", code)), None)
    if status is None and not problem.spent:
        lasting = "invalid_request_error" in problem.codes
        return (CallError if lasting else TransientError)(f"the endpoint reported an error: {problem.text}")
    if status == 402 and as_mapping(problem.fields.get("metadata")).get("reason") == "in_flight_budget_exhausted":
        status = 429
    return failure(status or 429, problem, {}, trusted=True)


def failure_from(error: BaseException) -> AresError:
    """For an exception out of someone else's code, such as a provider's client."""
    if isinstance(error, AresError):
        return error
    said = f"{type(error).__name__}: {excerpt(str(error), 300)}"
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    if isinstance(status, int) and status >= 400:
        code = next((code for code in _SPENT if code in f"{error} {getattr(error, 'body', '')}"), None)
        return failure(status, Problem({"message": said, "code": code}), getattr(response, "headers", None) or {})
    if isinstance(error, TimeoutError):
        return TimedOut(said)
    if isinstance(error, ConnectionError):
        return (Unreachable if isinstance(error, ConnectionRefusedError) else TransientError)(said)
    return CallError(said)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        hint = headers.get(name, "")
        try:
            date = parsedate_tz(hint)
            seconds = mktime_tz(date) - time.time() if date else float(hint) * unit
        except (ValueError, OverflowError):
            continue
        if 0 < seconds < float("inf"):
            return seconds
    return None


def too_large(most_bytes: int) -> CallError:
    return CallError(f"the reply is larger than max_reply_bytes ({most_bytes:,}).")
