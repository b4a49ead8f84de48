"""Agents on Pydantic AI, behind AG-UI and Vercel's protocol, and on the A2A SDK."""

import threading
import time
from collections import defaultdict
from contextlib import contextmanager

import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, Part
from pydantic_ai import Agent
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from starlette.applications import Starlette
from starlette.routing import Mount, Route

from tests.support.ports import free_port


async def model(messages, info):
    parts = [part for message in messages for part in message.parts]
    asked = [part.content for part in parts if part.part_kind == "user-prompt"]
    results = [part.content for part in parts if part.part_kind == "tool-return"]
    if isinstance(asked[-1], list):
        yield asked[-1][1].data.decode()
    elif asked[-1] == "fail":
        yield "Let me"
        raise RuntimeError("boom")
    elif asked[-1] == "look" and not results:
        yield {0: DeltaToolCall("look_up", "{", tool_call_id="c1")}
        yield {0: DeltaToolCall(json_args="}")}
    else:
        for piece in ("|".join(asked), *(f" {result}" for result in results)):
            yield piece


def look_up():
    return "on the shelf"


def behind(adapter):
    agent = Agent(FunctionModel(stream_function=model), tools=[look_up])

    async def run(request):
        return await adapter.dispatch_request(request, agent=agent)

    return run


class Clerk(AgentExecutor):
    def __init__(self):
        self.heard = defaultdict(list)

    async def execute(self, context, queue):
        if not (task := context.current_task):
            await queue.enqueue_event(task := new_task_from_user_message(context.message))
        updater, prompt = TaskUpdater(queue, task.id, task.context_id), context.get_user_input()
        (heard := self.heard[task.context_id]).append(prompt)
        if prompt == "ask me":
            return await updater.requires_input(updater.new_agent_message([Part(text="Which?")]))
        text = "Let me" if prompt == "fail" else context.message.parts[-1].raw.decode() or "|".join(heard)
        text += " (same task)" * bool(context.current_task)
        await updater.add_artifact([Part(text=text[:2])], "a")
        await updater.add_artifact([Part(text=text[2:])], "a", append=True)
        return await (updater.failed() if prompt == "fail" else updater.complete())

    async def cancel(self, context, queue):
        raise NotImplementedError


def a2a_agent(path, binding, version):
    card = AgentCard(
        name="clerk",
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain", "image/png"],
        supported_interfaces=[
            AgentInterface(url=f"http://agent.invalid{path}/", protocol_binding=binding, protocol_version=version)
        ],
    )
    handler = DefaultRequestHandler(Clerk(), InMemoryTaskStore(), card)
    calls = create_jsonrpc_routes(handler, "/", enable_v0_3_compat=version == "0.3")
    routes = calls if binding == "JSONRPC" else create_rest_routes(handler)
    return Mount(path, routes=[*create_agent_card_routes(card), *routes])


@contextmanager
def sdk_agents():
    routes = [
        Route("/ag_ui", behind(AGUIAdapter), methods=["POST"]),
        Route("/vercel", behind(VercelAIAdapter), methods=["POST"]),
        a2a_agent("/a2a", "JSONRPC", "1.0"),
        a2a_agent("/a2a-0.3", "JSONRPC", "0.3"),
        a2a_agent("/a2a-rest", "HTTP+JSON", "1.0"),
    ]
    server = uvicorn.Server(uvicorn.Config(Starlette(routes=routes), port=(port := free_port()), log_config=None))
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    while thread.is_alive() and not server.started:
        time.sleep(0.02)
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join(5)
