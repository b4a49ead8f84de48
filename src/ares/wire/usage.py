"""How many tokens a call took, in any provider's layout."""

from typing import Any

from ares.core import Message
from ares.wire.payloads import as_mapping, plain_key, token_count

_HOLDERS = ("usage", "usageMetadata", "usage_metadata", "token_usage")
_USUAL = ("prompt_tokens", "completion_tokens", "total_tokens")


def with_usage(reply: Message, payload: object) -> Message:
    """Whatever was counted beside the prompt, such as reasoning or a bare total, goes with the completion."""
    usage = next(filter(None, map(as_mapping, map(as_mapping(payload).get, _HOLDERS))), None)
    if not usage:
        return reply
    if tuple(usage) == _USUAL:
        prompt, completion, total = map(token_count, usage.values())
        return reply.replace(prompt_tokens=prompt, completion_tokens=max(completion, total - prompt))
    counts: dict[str, Any] = {plain_key(key): value for key, value in usage.items()}

    def count(*names: str) -> int:
        return max([token_count(counts[name]) for name in names if name in counts] or [0])

    prompt = count("prompttokens", "inputtokens", "prompttokencount")
    completion = count("completiontokens", "outputtokens", "candidatestokencount")
    total, beside = count("totaltokens", "totaltokencount"), count("reasoningtokens", "thoughtstokencount")
    details = as_mapping(counts.get("completiontokensdetails") or counts.get("outputtokensdetails"))
    reasoning = beside or token_count(details.get("reasoning_tokens"))
    if reasoning > completion or (beside and not total):
        completion += reasoning
    return reply.replace(prompt_tokens=prompt, completion_tokens=max(completion, total - prompt))
