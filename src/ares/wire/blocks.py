"""The signs by which providers and gateways say that a content filter spoke."""

import re
from collections.abc import Iterator

from ares.core import Message
from ares.wire.payloads import as_list, as_mapping, as_text, excerpt, plain_key

_CODES = (
    "content_filter|content_policy_violation|content_safety_violation|moderation_blocked|usage_policy_violation"
    "|ContentFiltered|ResponsibleAIPolicyViolation"
)
# A gateway passes on the provider's code, its whole body as a text, or only the name of its client's exception.
_SIGN = re.compile(
    rf"^(?:{_CODES})$|(?:code|type|reason)\W{{1,6}}(?:{_CODES})\b|ContentPolicyViolation|ResponsibleAIPolicyViolation"
    r"|triggering .{0,30}content management policy|flagged by .{0,30}moderation|requires moderation.{0,120}flagged"
    r"|blocked by content filtering policy|as a result of (?:our|the) safety system",
    re.IGNORECASE,
)
# Where an error repeats the request, which may hold any words.
_ECHOES = {"input", "flaggedinput", "prompt", "messages", "request", "param", "loc"}
_ENDINGS = {"safety", "recitation", "blocklist", "prohibitedcontent", "spii", "modelarmor", "imagesafety"}
_ENDINGS |= {"contentfilter", "contentfiltered", "refusal"}


def provider_block(reason: str) -> Message:
    return Message(
        "assistant", blocked="provider", no_content=True, finish_reason="content_filter", extra={"filter": reason}
    )


def names_a_filter(error: object) -> bool:
    """Whether an error's body has a filter's sign anywhere in it."""
    return any(_SIGN.search(text[:20_000]) for text in _texts(error))


def _texts(value: object, depth: int = 8) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth:
        fields = (item for key, item in as_mapping(value).items() if plain_key(key) not in _ECHOES)
        for item in (*fields, *as_list(value)):
            yield from _texts(item, depth - 1)


def with_native_block(reply: Message, envelope: object) -> Message:
    """The reply, marked as blocked if a provider's own fields around it say so."""
    fields = as_mapping(envelope)
    inner = (*as_list(fields.get("candidates"))[:1], *map(fields.get, ("messageStop", "promptFeedback")))
    said = {plain_key(key): value for part in (fields, *inner) for key, value in as_mapping(part).items()}
    ending = (
        said.get("finishreason") or said.get("stopreason") or as_mapping(said.get("incompletedetails")).get("reason")
    )
    if plain_key(ending) == "guardrailintervened" or said.get("amazonbedrockguardrailaction") == "INTERVENED":
        return silenced(reply.replace(blocked="provider", blocked_by="the provider's guardrail"))
    on_prompt = said.get("promptfeedback") and said.get("blockreason")
    if on_prompt or plain_key(ending) in _ENDINGS:
        return reply.replace(blocked="provider", extra={**reply.extra, "filter": excerpt(as_text(on_prompt or ending))})
    return reply


def silenced(blocked: Message) -> Message:
    """A block whose text is not the model's answer. Like a failed try's, that text can only prove a breach."""
    shown = (Message("assistant", blocked.text),) if blocked.text else blocked.failed_tries
    return blocked.replace(text="", no_content=True, failed_tries=shown)
