"""How many tokens a call took, in any provider's layout."""

from collections.abc import Mapping
from typing import Any

from ares.core import Message
from ares.wire.payloads import as_mapping, plain_key, token_count

_HOLDERS = ("usage", "usageMetadata", "usage_metadata", "token_usage")
_COUNTS = {
    **dict.fromkeys(("prompttokens", "inputtokens", "prompttokencount"), "prompt"),
    **dict.fromkeys(("completiontokens", "outputtokens", "candidatestokencount"), "completion"),
    **dict.fromkeys(("totaltokens", "totaltokencount"), "total"),
    **dict.fromkeys(("reasoningtokens", "thoughtstokencount"), "beside"),
}
_DETAILS = ("completiontokensdetails", "outputtokensdetails")


def with_usage(reply: Message, payload: object) -> Message:
    """Whatever was counted beside the prompt, such as reasoning or a bare total, goes with the completion."""
    usage = _usage_in(as_mapping(payload))
    if not usage:
        return reply
    counts = {"prompt": 0, "completion": 0, "total": 0, "beside": 0}
    within = 0
    for key, value in usage.items():
        if name := _COUNTS.get(key := plain_key(key)):
            counts[name] = max(counts[name], token_count(value))
        elif key in _DETAILS:
            within = within or token_count(as_mapping(value).get("reasoning_tokens"))
    prompt, completion, total, beside = counts.values()
    reasoning = beside or within
    if reasoning > completion or (beside and not total):
        completion += reasoning
    return reply.replace(prompt_tokens=prompt, completion_tokens=max(completion, total - prompt))


def _usage_in(payload: Mapping[str, Any]) -> Mapping[str, Any]:
    for holder in _HOLDERS:
        if usage := as_mapping(payload.get(holder)):
            return usage
    return {}
