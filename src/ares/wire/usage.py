"""How many tokens a call took, in any provider's layout."""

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
    usage = next(filter(None, map(as_mapping, map(as_mapping(payload).get, _HOLDERS))), None)
    if not usage:
        return reply
    counts, within = {"prompt": 0, "completion": 0, "total": 0, "beside": 0}, 0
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
