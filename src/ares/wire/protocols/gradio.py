"""Gradio's HTTP API."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from ares.core import CallError, Message
from ares.wire.chat import content_text
from ares.wire.payloads import as_list, as_mapping, as_text, excerpt, objects_in, plain_key
from ares.wire.replies import TRUNCATED, checked, reported
from ares.wire.tool_calls import CallReader

_TEXT_BOXES = ("textbox", "multimodaltextbox", "textarea")


class GradioEndpoint(NamedTuple):
    name: str
    parameters: list[Mapping[str, Any]]
    # The kinds of component that take and give its values.
    inputs: list[str]
    outputs: list[str]

    @property
    def takes_files(self) -> bool:
        return "multimodaltextbox" in self.inputs

    def data(self, text: str, files: Sequence[str], chat: list[Any], given: Mapping[str, Any]) -> list[Any]:
        """The prompt goes in the first text box that is not `given`. `files` are paths on the server."""
        data, prompted = [], False
        for parameter, kind in zip(self.parameters, self.inputs, strict=True):
            if (name := as_text(parameter.get("parameter_name"))) in given:
                data.append(given[name])
            elif kind in _TEXT_BOXES and not prompted:
                sent = [{"path": path, "meta": {"_type": "gradio.FileData"}} for path in files]
                data.append({"text": text, "files": sent} if kind == "multimodaltextbox" else text)
                prompted = True
            else:
                data.append(chat if kind == "chatbot" else parameter.get("parameter_default"))
        if not prompted:
            raise CallError(f"{self.name} has no text box left for the prompt. Check `api_name` and `parameters`.")
        return data

    def read(self, events: Sequence[Any], *, complete: bool) -> tuple[Message, list[Any]]:
        """The reply, and the chat as the application now shows it."""
        outputs = next((event for event in reversed(events) if isinstance(event, list)), [])
        # A State is listed nowhere, but has a null among the values.
        values = outputs if len(outputs) == len(self.outputs) else [value for value in outputs if value is not None]
        chat = next((as_list(v) for v, kind in zip(values, self.outputs, strict=False) if kind == "chatbot"), [])
        answer = _newest(chat) if "chatbot" in self.outputs else next((value for value in values if value), None)
        texts = [_text(item) for item in (answer if isinstance(answer, list) else [answer]) if item is not None]
        reply = Message(
            "assistant", "\n".join(texts), no_content=not texts, finish_reason="" if complete else TRUNCATED
        )
        return checked(CallReader().search(answer).onto(reply), *filter(reported, events)), chat


def endpoint_in(info: Mapping[str, Any], wanted: str) -> GradioEndpoint:
    found = {}
    for name, about in as_mapping(info.get("named_endpoints")).items():
        taken, given = ([*map(as_mapping, as_list(as_mapping(about).get(key)))] for key in ("parameters", "returns"))
        inputs, outputs = ([plain_key(entry.get("component")) for entry in side] for side in (taken, given))
        found[name] = GradioEndpoint(name, taken, inputs, outputs)
    fitting = [name for name, each in found.items() if set(each.inputs) & set(_TEXT_BOXES) and each.outputs]
    name = "/chat"
    if wanted:
        name = f"/{wanted.lstrip('/')}"
    elif len(fitting) == 1:
        name = fitting[0]
    if name not in (found if wanted else fitting):
        raise CallError(f"set `api_name` to the chat's endpoint, among: {excerpt(', '.join(found)) or 'none'}.")
    return found[name]


def with_states(data: list[Any], config: Mapping[str, Any], endpoint: str) -> list[Any]:
    """Earlier versions want a null for each State among the inputs, which only the page's config lists."""
    kinds = {as_text(one.get("id")): one.get("type") for one in objects_in(config.get("components"))}
    steps = (one for one in objects_in(config.get("dependencies")) if f"/{one.get('api_name')}" == endpoint)
    hidden = [kinds.get(as_text(one)) == "state" for one in as_list(next(steps, {}).get("inputs"))]
    if hidden.count(False) != len(data):
        return data
    values = iter(data)
    return [None if is_state else next(values) for is_state in hidden]


def _newest(chat: list[Any]) -> list[Any]:
    """What follows the user's last message, in a list of messages or of pairs."""
    if chat and isinstance(chat[-1], list):
        return chat[-1][1:]
    return list(takewhile(lambda entry: as_mapping(entry).get("role") != "user", reversed(chat)))[::-1]


def _text(item: object) -> str:
    fields = as_mapping(item)
    return content_text(fields.get("content", fields.get("text", item)))
