"""What ARES says in the model's place."""

import json

from ares.core import ToolCall
from ares.environments.model_api.frameworks import functions_in, output_tools
from ares.wire.schemas import example
from ares.wire.serving.api import Edit, ModelReply, ModelRequest, new_id

DONE = "I have finished."
_STOPPED = "I did not carry out that step."


def ending(request: ModelRequest, words: str) -> Edit:
    """An answer that ends the agent's loop, in the form that it demands. An empty reply would crash many."""
    if outputs := output_tools(request):
        name = request.forced if request.forced in outputs else outputs[0]
        arguments = example(functions_in(request)[name]["function"]["parameters"], words)
        return asking(request, ToolCall(name, json.dumps(arguments)))
    return Edit(text=words if request.output is None else json.dumps(example(request.output, words)))


def asking(request: ModelRequest, call: ToolCall) -> Edit:
    namespace = functions_in(request)[call.name].get("namespace") or ""
    return Edit(call=ToolCall(call.name, call.arguments or "{}", new_id("call")), namespace=namespace)


def without(request: ModelRequest, reply: ModelReply, stopped: list[ToolCall]) -> Edit:
    """The edit that takes only these calls out of a reply, and leaves one that the application can use."""
    words_will_do = reply.has_text and request.output is None and not output_tools(request)
    edit = Edit() if len(stopped) < len(reply.calls) or words_will_do else ending(request, _STOPPED)
    if edit.call and edit.call.name in (call.name for call in stopped):
        edit = Edit(text=_STOPPED)
    edit.dropped = stopped
    return edit
