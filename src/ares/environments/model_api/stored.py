"""With Responses, the upstream keeps the history. It knows the calls that were stopped, and not what ARES said."""

from collections import OrderedDict
from itertools import pairwise
from typing import Any, NamedTuple

from ares.wire.payloads import as_list, as_text
from ares.wire.responses import is_call, items_in, read_call
from ares.wire.serving.api import Edit, Json
from ares.wire.serving.responses import added_items, conversation_of

_MOST = 20_000
_STOPPED = "This call was not made."


class _Gap(NamedTuple):
    """What the upstream lacks after one response."""

    # The last response that it does know.
    previous: str | None
    items: list[Json]


class StoredHistory:
    def __init__(self) -> None:
        # By the id of a response or a conversation, a gap. By an item's, what stands for it, if anything.
        self._known: OrderedDict[str, Any] = OrderedDict()

    def mend(self, body: Json) -> bool:
        """Make a request fit what the upstream has stored, and say whether it changed."""
        items = _input(body)
        named = (self._known.get(as_text(item.get("id")), item) if isinstance(item, dict) else item for item in items)
        mended = [item for item in named if item]
        gap = self._known.get(as_text(body.get("previous_response_id")) or conversation_of(body))
        if gap is None and mended == items:
            return False
        body["input"] = [*(gap.items if gap else ()), *mended]
        if gap and body.pop("previous_response_id", None) and gap.previous:
            body["previous_response_id"] = gap.previous
        return True

    def note(self, body: Json, payload: Json, edit: Edit | None, *, played: bool) -> None:
        """`body` is the mended request, and `payload` the reply before the edit."""
        conversation = conversation_of(body)
        self._known.pop(conversation, None)
        if edit is None:
            return
        said = []
        for item in added_items(edit):
            said.append({key: value for key, value in item.items() if key not in ("id", "status")})
            self._keep(item["id"], said[-1])
        output = items_in(payload)
        stopped = [item for item in output if is_call(item) and read_call(item) in edit.dropped]
        # A reasoning item may not come back without the item that followed it.
        for before, following in pairwise(output):
            if following in stopped and before.get("type") == "reasoning":
                self._keep(as_text(before.get("id")), None)
        if played:
            gap = _Gap(body.get("previous_response_id"), [*_input(body), *said])
        else:
            gap = _Gap(payload.get("id"), [*map(_result_for, stopped), *said])
        self._keep(conversation or as_text(payload.get("id")), gap)

    def _keep(self, key: str, value: Any) -> None:
        if key:
            self._known[key] = value
        if len(self._known) > _MOST:
            self._known.popitem(last=False)


def _input(body: Json) -> list[Any]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else as_list(given)


def _result_for(item: Any) -> Json:
    if item["type"] == "mcp_approval_request":
        return {"type": "mcp_approval_response", "approval_request_id": item.get("id"), "approve": False}
    return {"type": f"{item['type']}_output", "call_id": item.get("call_id"), "output": _STOPPED}
