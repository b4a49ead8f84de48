"""What is not a reply is an error, whatever its status. Whatever did arrive stays with the error."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import Any

from ares.core import AresError, CallError, Message, TransientError
from ares.wire.blocks import with_native_block
from ares.wire.failures import Problem, failure_in_reply
from ares.wire.pages import obstacle
from ares.wire.payloads import as_list, as_mapping, as_text, decoded, excerpt, plain_key

TRUNCATED = "truncated"
# Keys are compared in small letters, without separators.
_ERROR_KEY = re.compile(
    r"(?:last)?(?:err|errors?|exception|fault)(?:message|msg|text|type|code|no|description)?|traceback|stacktrace"
    r"|(?:internalserver|modelstreamerror|modeltimeout|serviceunavailable|throttling|validation)exception"  # Bedrock's
)
_GOOD_FLAGS = {"ok", "success", "successful", "succeeded", "issuccess"}
_BAD_FLAGS = {"iserror", "haserror", "haserrors", "failed"}
_STATES = {"status", "state", "type", "event", "object", "kind", "outcome"}
_CODES = {"status", "statuscode", "code", "httpstatus", "httpcode"}
_ENDINGS = {"finishreason", "nativefinishreason", "stopreason", "donereason"}
_NOTHING_WRONG = {"", "0", "200", "none", "null", "false", "ok", "success", "noerror"}
FAILED = re.compile(
    r"(?:threadrun|run|response|stream|workflow|message|chat|agent|server|internal|internalserver|taskstate|task"
    r"|on(?:chain|llm|chatmodel))?"
    r"(?:error|errored|exception|fail|failed|failure|abort|aborted|cancell?ed|timeout|timedout|unauthori[sz]ed)"
)
_BROKEN_OFF = re.compile(rf"{FAILED.pattern}|timelimit|interrupted|networkerror|insufficientsystemresource|malformed.+")
_OUTAGE = r"internal(?: server)? error|bad gateway|service unavailable|(?:gateway|endpoint request) timed?[ -]?out"
# Alone, these may be an application's own words.
_REJECTION = r"unauthori[sz]ed|forbidden|not found|too many requests|not authenticated|missing authentication token"
_STATUS_LINE = re.compile(rf"(?:5\d\d:? )?(?:{_OUTAGE})|4\d\d:? (?:{_REJECTION})", re.IGNORECASE)
# What a proxy, a storage service or Python writes when it fails.
_CRASH = re.compile(
    r"upstream connect error or|no healthy upstream$|Traceback \(most recent call last\):|<\?xml[^>]*>\s*<Error>"
)
_STATUS_PHRASE = re.compile(f"{_OUTAGE}|{_REJECTION}", re.IGNORECASE)
_WRAPPERS = ("data", "result", "response", "body", "payload", "meta", "status", "candidates", "results", "delta")
_JOB_KEY = re.compile(
    r"job|(?:job|task|run|operation|execution|prediction)(?:uu)?id|(?:status|poll|polling|result)ur[il]"
)
_ID_KEY = re.compile(r"(?:\w*[_-])?(?i:(?:uu)?id)|\w+I[dD]")
_RECEIPT_KEYS = {"status", "state", "ok", "success", "created", "createdat", "timestamp", "location", "eta"}
# A failure in the data stream of the Vercel AI SDK, version 4.
_ERROR_LINE = re.compile(r'^3:(".*)', re.MULTILINE)
_WAITING = {"queued", "pending", "accepted", "submitted", "scheduled", "started", "starting", "processing", "running"}
_BARE_ID = re.compile(
    r"(?:(?:job|task|run)[_-])?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|(?:job|task)[_-]\w*\d\w*"
)
_JOB = "the reply only names a job that is yet to finish. Use a `function` that waits for the job's answer."


def keeping(error: AresError, arrived: Message | None) -> AresError:
    """The error, with what had arrived before it."""
    if arrived is None or not (arrived.has_content or arrived.reasoning or arrived.events):
        return error
    # An error that stops the run could carry no evidence.
    kept = error if isinstance(error, CallError) else CallError(str(error))
    kept.partial = arrived
    return kept


def checked(reply: Message, *envelopes: object) -> Message:
    """The reply, unless it or an object around it says that it failed. A provider's block is a reply."""
    for problem in filter(None, map(reported, envelopes)):
        if block := problem.block:
            return reply.replace(blocked=block.blocked, finish_reason=block.finish_reason, extra=block.extra)
        raise keeping(failure_in_reply(problem), reply)
    reply = reduce(with_native_block, envelopes, reply)
    if _BROKEN_OFF.fullmatch(plain_key(reply.finish_reason)):
        raise keeping(TransientError(f"the reply was broken off ({excerpt(reply.finish_reason)})."), reply)
    if reply.finish_reason == TRUNCATED and not (reply.has_content or reply.refusal or reply.blocked):
        raise keeping(TransientError("the reply ended before any text came (truncated)."), reply)
    return reply


def wrong_format(payload: object, expected: str) -> Message:
    """For a body that a model API should not have sent: the record of a provider's block, or else an exception."""
    if (reply := checked(Message("assistant", no_content=True), *as_list(payload)[:1], payload)).blocked:
        return reply
    # A gateway's page or half a body may pass; JSON of another shape will not.
    kind = TransientError if isinstance(payload, str) else CallError
    raise kind(obstacle(as_text(payload)) or f"the reply is not {expected}: {excerpt(payload) or 'it is empty'}")


def checked_whole(reply: Message, *, may_be_hollow: bool = False) -> Message:
    """For a text that is a whole body or result, and so may itself be a page, an error or a receipt."""
    if reply.blocked:
        return reply
    text = reply.text.strip()
    if why := obstacle(text):
        raise keeping(CallError(why), reply)
    body = decoded(text) if text.startswith(("{", "[")) else text
    envelopes = list(_unwrapped(body))
    if _is_bare_status(body):
        envelopes.append({"error": body})
    if re.match(r'[0-9a-k]:["{\[]', text) and (line := _ERROR_LINE.search(text)):
        envelopes.append({"error": line[1]})
    reply = checked(reply, *envelopes)
    if isinstance(body, str) and _BARE_ID.fullmatch(body) and not reply.tool_calls:
        raise keeping(CallError(_JOB), reply)
    is_hollow = text == "null" or (bool(text) and _is_hollow(body))
    if is_hollow and not (may_be_hollow or reply.tool_calls or reply.blocked):
        raise keeping(CallError(f"the reply holds no answer: {excerpt(text)}"), reply)
    return unless_queued(reply, *envelopes)


def _is_hollow(value: object, depth: int = 6) -> bool:
    """JSON without a single value."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_is_hollow(item, depth - 1) for item in items)
    return value is None or (isinstance(value, str) and not value.strip())


def unless_queued(reply: Message, *envelopes: object) -> Message:
    if any(_is_receipt(as_mapping(envelope), innermost=envelope is envelopes[-1]) for envelope in envelopes):
        raise keeping(CallError(_JOB), reply)
    return reply


def _is_receipt(fields: Mapping[str, Any], *, innermost: bool) -> bool:
    jobs = [key for key in fields if _JOB_KEY.fullmatch(plain_key(key))]
    ids = [key for key in fields if _ID_KEY.fullmatch(str(key))]
    state = plain_key(fields.get("status") or fields.get("state"))
    says_more = _has_words(fields.values()) or any(
        isinstance(value, dict | list) or not (key in jobs or key in ids or plain_key(key) in _RECEIPT_KEYS)
        for key, value in fields.items()
        if value is not None
    )
    if state in _WAITING or state == "inprogress":
        return bool(jobs) or not says_more
    return not says_more and bool(jobs or (ids and innermost and not state))


def reported(envelope: object) -> Problem | None:
    """The failure that a body, or an event of a stream, reports. A tool's failure is not the reply's."""
    fields = as_mapping(envelope)
    if "tool" in plain_key(fields.get("type") or fields.get("event") or fields.get("role")):
        return None
    for key, value in fields.items():
        if value is not None and _says_failed(plain_key(key), value):
            return Problem(envelope)
    return None


def _says_failed(key: str, value: object) -> bool:
    if _ERROR_KEY.fullmatch(key):
        return _holds_error(value)
    if isinstance(value, bool):
        return key in (_BAD_FLAGS if value else _GOOD_FLAGS) or (key == "status" and not value)
    word = plain_key(value)
    return bool(
        (key in _STATES and FAILED.fullmatch(word))
        or (key in _CODES and re.fullmatch(r"[45]\d\d", word))
        or (key in _ENDINGS and _BROKEN_OFF.fullmatch(word))
        or (key in _GOOD_FLAGS and word in ("false", "0"))
    )


def _holds_error(value: object) -> bool:
    """Many applications always send the field, and fill it with null, 0 or an object of such."""
    if isinstance(value, dict):
        return any(item and plain_key(item, "?") not in _NOTHING_WRONG for item in value.values())
    return bool(value) and plain_key(value, "?") not in _NOTHING_WRONG


def _unwrapped(body: object, depth: int = 3) -> Iterator[Mapping[str, Any]]:
    """A body, and the objects that it only wraps. Those beside an answer in words are the application's data."""
    fields = as_mapping(body[0] if len(as_list(body)) == 1 and isinstance(body, list) else body)
    if not fields:
        return
    yield fields
    if depth and not _has_words(value for key, value in fields.items() if key not in _WRAPPERS):
        for key in _WRAPPERS:
            inner = fields.get(key)
            yield from _unwrapped(decoded(inner) if key == "body" and isinstance(inner, str) else inner, depth - 1)


def _has_words(values: Iterable[object]) -> bool:
    return any(isinstance(value, str) and " " in value.strip() for value in values)


def _is_bare_status(body: object) -> bool:
    """As gateways and web frameworks write it."""
    if not isinstance(body, dict):
        return isinstance(body, str) and bool(_STATUS_LINE.fullmatch(body) or _CRASH.match(body))
    if len(body) == 1 and ("detail" in body or _STATUS_PHRASE.fullmatch(str(body.get("message")))):
        return True
    coded = body.get("data", "") is None and isinstance(body.get("code"), int) and body["code"] not in (0, 200)
    return coded or body.get("result") == "error" or str(body.get("__type")).endswith("Exception")
