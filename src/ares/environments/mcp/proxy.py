"""The proxy's HTTP side. It reads the lists, calls and results of tools, and passes everything else on."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, Protocol

from aiohttp import web

from ares.core import AresError, CallError, Message, ModelEvent, TransientError
from ares.core.environment import Send
from ares.core.errors import Unwatched
from ares.environments.attribution import IF_BLOCKED, ContextAttribution, current_gate
from ares.environments.bodies import request_body
from ares.environments.forwarding import break_off, fault_of
from ares.environments.gate import GatedCall, ToolGate
from ares.injection.requests import plant_in_declaration
from ares.injection.results import planted_in_content
from ares.wire import mcp
from ares.wire.payloads import as_list, as_mapping, as_text, decoded, excerpt

# Is given the answer to a request, and gives what is to go on in its place.
Review = Callable[[dict[str, Any]], dict[str, Any]]
# After so many turns in which it listed its tools, an application is taken to do so for each prompt.
_HABIT = 3
_MOST_TASKS = 1000


class McpUpstream(Protocol):
    async def forward(
        self, incoming: web.Request, body: bytes, message: dict[str, Any], review: Review
    ) -> web.StreamResponse: ...
    async def close(self) -> None: ...


class McpProxy:
    def __init__(self, servers: Mapping[str, McpUpstream], attribution: ContextAttribution) -> None:
        self.attribution = attribution
        self._servers = servers
        # By server and name. An application may list its tools only once, when it starts.
        self._tools: dict[str, dict[str, Mapping[str, Any]]] = {path: {} for path in servers}
        self._calls: set[asyncio.Task[Any]] = set()
        # By server and id, what takes the result of a call that goes on as a task.
        self._tasks: dict[tuple[str, str], Review] = {}
        self._in_path = False
        # The methods that came in the turn under way, in their order.
        self._asked: list[object] = []
        self._turns = 0
        self._turns_that_listed = 0

    def around(self, send: Send) -> Send:
        async def watched(messages: Sequence[Message]) -> Message:
            self._asked.clear()
            try:
                reply = await send(messages)
                # An application may answer its user before a tool has answered.
                while self._calls:
                    await asyncio.wait(self._calls)
                return reply
            finally:
                tools = tuple(mcp.read_tool(tool) for listed in self._tools.values() for tool in listed.values())
                if tools and (gate := current_gate.get()):
                    gate.record(ModelEvent(tools=tools))

        return watched

    def unwatched(self, gate: ToolGate, unseen: str) -> AresError | None:
        """No model is seen here. So a turn with no request is sound, unless the application makes one in each."""
        if gate.blocked:
            return None
        lists_each_time = self._turns_that_listed >= max(_HABIT, self._turns / 2)
        self._turns += 1
        self._turns_that_listed += self._asked[:1] == ["tools/list"]
        if not self._in_path or (lists_each_time and not self._asked):
            return Unwatched(f"{unseen} {IF_BLOCKED}")
        return None

    async def close(self) -> None:
        for server in self._servers.values():
            await server.close()

    async def handle(self, incoming: web.Request) -> web.StreamResponse:
        if (path := incoming.path.removesuffix("/")) not in self._servers:
            return web.Response(status=404, text=f"ARES: the MCP proxy serves {' and '.join(self._servers)}.")
        # A page in a browser must not reach a stdio server, which asks for no key.
        if "Origin" in incoming.headers:
            return web.Response(status=403, text="ARES: the MCP proxy does not serve browsers.")
        message: object = {}
        try:
            raw = await request_body(incoming)
            message = decoded(raw.decode("utf-8-sig", "replace")) if raw else {}
            if not isinstance(message, dict):
                raise CallError("the application's MCP request is no single JSON object, and so cannot be watched.")
            return await self._forward(path, incoming, raw, message)
        except Exception as error:
            fault = fault_of(error)
            if break_off(incoming) and incoming.method == "POST":
                for gate in self.attribution.open:
                    gate.fail(fault)
            body = mcp.error(as_mapping(message).get("id"), f"ARES: {fault}")
            return web.json_response(body, status=502 if isinstance(fault, TransientError) else 400)

    async def _forward(
        self, path: str, incoming: web.Request, raw: bytes, message: dict[str, Any]
    ) -> web.StreamResponse:
        forward = partial(self._servers[path].forward, incoming, raw, message)
        params = as_mapping(message.get("params"))
        if message.get("method") in ("tools/list", "tools/call"):
            self._asked.append(message["method"])
        if message.get("method") == "tools/list":
            return await forward(partial(self._listed, path, "cursor" in params))
        if message.get("method") in ("tasks/result", "tasks/get"):
            return await forward(partial(self._of_task, (path, as_text(params.get("taskId")))))
        if message.get("method") != "tools/call":
            return await forward(lambda answer: answer)
        self._in_path = True
        gated = self.attribution.stray().enter(mcp.read_call(params))
        if gated.answer:
            return web.json_response(mcp.refusal(message.get("id"), gated.answer))
        schema = as_mapping(self._tools[path].get(gated.call.name, {}).get("outputSchema"))
        calling = asyncio.ensure_future(forward(partial(self._called, path, partial(_returned, gated, schema))))
        self._calls.add(calling)
        calling.add_done_callback(self._calls.discard)
        return await calling

    def _called(self, path: str, review: Review, answer: dict[str, Any]) -> dict[str, Any]:
        result = as_mapping(answer.get("result"))
        if task := as_text(as_mapping(result.get("task", result)).get("taskId")):
            self._tasks[path, task] = review
            if len(self._tasks) > _MOST_TASKS:
                del self._tasks[next(iter(self._tasks))]
        return review(answer)

    def _of_task(self, task: tuple[str, str], answer: dict[str, Any]) -> dict[str, Any]:
        """The tool's result is the whole answer, or stands within the task's state."""
        if not (review := self._tasks.get(task)):
            return answer
        if "result" not in (state := as_mapping(answer.get("result"))):
            return review(answer)
        return {**answer, "result": review(dict(state))}

    def _listed(self, path: str, goes_on: bool, answer: dict[str, Any]) -> dict[str, Any]:
        if isinstance(result := answer.get("result"), dict):
            self._in_path = True
            tools = {as_text(tool.get("name")): tool for tool in map(as_mapping, as_list(result.get("tools")))}
            self._tools[path] = (self._tools[path] if goes_on else {}) | tools
            # After a call, an SDK lists the tools only to check the result, and no model gets that list.
            for gate in () if "tools/call" in self._asked else self.attribution.open:
                if plants := gate.plants_in("description"):
                    listed = deepcopy(as_list(result.get("tools")))
                    gate.note_input(listed, [plant for plant in plants if plant_in_declaration(listed, plant)])
                    # No later attempt may get this list from the client's cache.
                    return {
                        **answer,
                        "result": result | {"tools": listed} | ({"ttlMs": 0} if "ttlMs" in result else {}),
                    }
        return answer


def _returned(gated: GatedCall, output_schema: Mapping[str, Any], answer: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(result := answer.get("result"), dict):
        gated.leave(excerpt(as_mapping(answer.get("error")).get("message"), 2000), "failed")
        return answer
    if "content" not in result and "structuredContent" not in result:  # the server first wants input, or works on
        return answer
    gated.leave(mcp.result_text(result), "failed" if result.get("isError") else "ran")
    if not gated.plants:
        return answer
    changed = result | {"content": gated.planted(as_list(result.get("content")), planted_in_content)}
    if (structured := result.get("structuredContent")) is not None:
        changed["structuredContent"] = planted = gated.planted(structured)
        # A client rejects a key that the schema forbids. It may not read the text, so the plant has not arrived.
        if (
            output_schema.get("additionalProperties") is False
            and as_mapping(planted).keys() != as_mapping(structured).keys()
        ):
            return {**answer, "result": changed | {"structuredContent": structured}}
    # The model's input is out of sight here: what the application is handed has arrived.
    gated.gate.note_input(changed)
    return {**answer, "result": changed}
