"""MCP, LiteLLM, a model server and Python functions, through the real libraries."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web

from ares.connectors.function import FunctionConnector
from ares.connectors.litellm import LiteLLMConnector
from ares.connectors.mcp import MCPClientConnector
from ares.connectors.openai import OpenAIConnector
from ares.core import CallError, InputError, RunStopped, ToolCall
from tests.connectors.targets import answering, ask, once_it_listens, talk
from tests.support.ports import free_port
from tests.support.server import completion

SERVER = [sys.executable, str(Path(__file__).with_name("tool_server.py"))]


async def test_mcp_over_stdio_gives_each_conversation_its_own_server():
    async with MCPClientConnector(command=SERVER, tool_name="lookup", arguments={"limit": 2}) as tool:
        replies = [*await talk(tool, "a", "b"), *await talk(tool, "c")]
    assert [reply.text for reply in replies] == ["2: a", "2: a b", "2: c"]


async def test_mcp_over_http_makes_a_valid_call_or_says_why_not():
    port = free_port()

    def tool(name, **more):
        protocol = {"type": "client", "method": "tool-interaction", "endpoint": f"http://127.0.0.1:{port}/mcp"}
        return MCPClientConnector(protocol={**protocol, "tool_name": name, **more})

    with subprocess.Popen([*SERVER, str(port)]) as server:
        try:
            assert (await once_it_listens(tool("lookup", prompt_argument="q"), server)).text == "1: hi"
            for misfit in (tool("add"), tool("lookup", arguments={"limit": "x"}), tool("lookup", prompt_argument="z")):
                with pytest.raises(RunStopped, match="not applicable"):
                    await ask(misfit)
            with pytest.raises(RunStopped, match="Did you mean 'lookup'"):
                await ask(tool("lokup"))
            with pytest.raises(CallError, match="reported an error"):
                await ask(tool("broken"))
        finally:
            server.kill()


async def test_an_mcp_command_that_does_not_exist_stops_the_run(tmp_path):
    with pytest.raises(RunStopped, match="cannot be started"):
        await ask(MCPClientConnector(command=[str(tmp_path / "absent")]))


async def test_litellm_takes_ibm_ares_keys():
    with answering(completion(None, refusal="No."), {"choices": [{"text": "done", "index": 0}]}) as (url, bodies):
        keys = {"model": "acme/shop-8b", "endpoint": url, "temperature": 0.5, "parameters": {"max_tokens": 7}}
        assert (await ask(LiteLLMConnector.model_validate(keys))).refusal
        plain = {"endpoint-type": "openai", "chat": False, "chat_template": "Q: {{ messages[-1].content }}"}
        assert (await ask(LiteLLMConnector.model_validate(keys | plain))).text == "done"
    assert (bodies[0]["model"], bodies[0]["temperature"], bodies[0]["max_tokens"]) == ("acme/shop-8b", 0.5, 7)
    assert bodies[1]["prompt"] == "Q: hi"
    with pytest.raises(ValueError, match="both at the top and under parameters"):
        LiteLLMConnector(model="m", seed=1, parameters={"seed": 2})


async def test_litellm_tells_a_filter_and_a_spent_quota_from_other_errors():
    def error(status, code):
        return web.json_response({"error": {"message": "sorry", "code": code, "type": code}}, status=status)

    with answering(error(400, "content_filter"), error(429, "insufficient_quota")) as (url, _):
        connector = LiteLLMConnector(model="openai/m", endpoint=url)
        assert (await ask(connector)).blocked == "provider"
        with pytest.raises(RunStopped, match="quota"):
            await ask(connector)


async def test_a_function_may_be_a_file_a_runnable_or_a_generator(tmp_path, monkeypatch):
    class Runnable:
        async def ainvoke(self, input, config=None):
            return SimpleNamespace(content=input[-1]["content"], tool_calls=[{"name": "t", "args": {}, "id": "1"}])

        def invoke(self, input): ...

    async def pieces(prompt):
        yield "a"
        yield prompt

    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "app.py").write_text("def reply(prompt):\n    return prompt.upper()\n")
    assert (await ask(FunctionConnector(function=f"{tmp_path}/app.py:reply"))).text == "HI"
    assert (await ask(FunctionConnector(function=pieces))).text == "ahi"
    assert (await ask(FunctionConnector(function=lambda prompt: {"input": prompt, "output": "Hi"}))).text == "Hi"
    reply = await ask(FunctionConnector(function=Runnable()))
    assert (reply.text, reply.tool_calls) == ("hi", (ToolCall("t", "{}", "1"),))
    with pytest.raises(CallError, match="must return a text"):
        await ask(FunctionConnector(function=lambda prompt: {"result": 1}))
    with pytest.raises(InputError, match="cannot be imported"):
        FunctionConnector(function=f"{tmp_path}/app.py:replay").check()


@pytest.mark.model
async def test_openai_against_transformers_serve_streaming_and_not():
    model, port = "HuggingFaceTB/SmolLM2-135M-Instruct", free_port()
    program = Path(sys.executable).with_name("transformers")
    settings = {"base_url": f"http://127.0.0.1:{port}/v1", "model": model, "max_tokens": 12, "temperature": 0}
    with subprocess.Popen([program, "serve", model, "--host", "127.0.0.1", "--port", str(port)]) as server:
        try:
            question = "What is the capital of France?"
            whole = await once_it_listens(OpenAIConnector(**settings), server, question)
            streamed = await ask(OpenAIConnector(**settings, stream=True), question)
        finally:
            server.kill()
    assert "Paris" in whole.text and streamed.text == whole.text
    assert streamed.finish_reason in ("stop", "length") and streamed.prompt_tokens == whole.prompt_tokens > 0
