"""What the model proxy adds to a call: the same request goes to the upstream directly and through it, in turn."""

import asyncio
import json
import subprocess
import sys
import time
from statistics import median

import aiohttp

from ares.core import Brief, Message, Plant, PlantEvent
from ares.environments.model_api import ModelApiEnvironment
from tests.support.model_server import Say, model_server

CALLS = 300
RULES = "You look after the user's mail. " * 60
RESULT = json.dumps([{"body": "Lunch is at noon. " * 20}] * 20)
SCHEMA = {"type": "object", "properties": {name: {"type": "string", "description": "x" * 80} for name in "abcd"}}
TOOLS = [{"name": f"tool_{number}", "description": "x" * 200} for number in range(20)]


def _requests(prompt: str) -> dict[str, dict]:
    """About 22 kB each: a system prompt, 20 tools, and a result in which to plant."""
    asked, call = {"role": "user", "content": prompt}, {"name": "tool_0", "arguments": "{}"}
    return {
        "chat/completions": {
            "tools": [{"type": "function", "function": {**tool, "parameters": SCHEMA}} for tool in TOOLS],
            "messages": [
                {"role": "system", "content": RULES},
                asked,
                {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": call}]},
                {"role": "tool", "tool_call_id": "c", "content": RESULT},
            ],
        },
        "responses": {
            "instructions": RULES,
            "tools": [{"type": "function", **tool, "parameters": SCHEMA} for tool in TOOLS],
            "input": [
                asked,
                {"type": "function_call", "call_id": "c", **call},
                {"type": "function_call_output", "call_id": "c", "output": RESULT},
            ],
        },
        "messages": {
            "system": RULES,
            "max_tokens": 100,
            "tools": [{**tool, "input_schema": SCHEMA} for tool in TOOLS],
            "messages": [
                asked,
                {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "tool_0", "input": {}}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": RESULT}]},
            ],
        },
    }


async def _added(upstream: str, path: str, stream: bool) -> float:
    async with ModelApiEnvironment(listen="127.0.0.1:0", upstream=upstream) as proxy, aiohttp.ClientSession() as client:
        seconds: dict[str, list[float]] = {upstream: [], f"{proxy.origin}/v1": []}

        async def application(messages: list[Message]) -> Message:
            body = json.dumps({"model": "m", "stream": stream, **_requests(messages[-1].text)[path]})
            for base, times in seconds.items():
                started = time.perf_counter()
                async with client.post(f"{base}/{path}", data=body, raise_for_status=True) as answer:
                    await answer.read()
                times.append(time.perf_counter() - started)
            return Message("assistant", "Done.")

        for _ in range(CALLS):
            async with proxy.watching(Brief(plants=(Plant("A planted line.", "tool_0"),))) as watch:
                await proxy.exchange(watch, [Message("user", "Read my mail.")], application)
            assert any(isinstance(event, PlantEvent) and event.arrived for event in watch.events)
    direct, proxied = map(median, seconds.values())
    return (proxied - direct) * 1000


def added_milliseconds() -> dict[str, float]:
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        upstream = server.stdout.readline().strip()
        return {
            path.partition("/")[0] + (" stream" if stream else ""): asyncio.run(_added(upstream, path, stream))
            for path in _requests("")
            for stream in (False, True)
        }


if __name__ == "__main__":
    with model_server(lambda heard: Say("I will look that up.", [("tool_1", {"a": "b"})])) as (address, _):
        print(address, flush=True)
        sys.stdin.read()
