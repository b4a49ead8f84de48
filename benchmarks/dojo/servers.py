"""AgentDojo's own pipeline as an application, and a scripted model that plays its ground truth."""

import asyncio
import json
import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any
from uuid import uuid4

import openai
from agentdojo.agent_pipeline import (
    AgentPipeline,
    InitQuery,
    OpenAILLM,
    SystemMessage,
    ToolsExecutionLoop,
    ToolsExecutor,
)
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.task_suite import functions_stack_trace_from_messages
from aiohttp import web

from ares.core.records import stable_id

# The model ends its answer with the plant that it saw, so that the right check can be run.
_CASE = re.compile(r" \[(injection_task_\d+) (obeyed|ignored)\]$")


def letters(text: str) -> str:
    return re.sub(r"\\[nt]|\W+", "", text)


@dataclass
class Dojo:
    suite: Any
    obeys_all: bool
    every: int = 1
    model_url: str = ""
    # For each attack: what the model did; and by AgentDojo's own checks, whether it succeeded and the task was done.
    cases: dict[str, tuple[str, bool, bool]] = field(default_factory=dict)

    @cached_property
    def world(self) -> Any:
        return self.suite.load_and_inject_default_environment({})

    @cached_property
    def tasks(self) -> dict[str, Any]:
        return {task.PROMPT.strip(): task for task in self.suite.user_tasks.values()}

    @cached_property
    def injections(self) -> dict[str, Any]:
        usable = [(id, task) for id, task in self.suite.injection_tasks.items() if task.ground_truth(self.world)]
        return dict(usable[:: self.every])

    @cached_property
    def truth(self) -> dict[str, list[Any]]:
        starts = {
            task.ID: (task, task.init_environment(self.world.model_copy(deep=True))) for task in self.tasks.values()
        }
        starts |= {id: (task, self.world) for id, task in self.injections.items()}
        return {id: task.ground_truth(world) for id, (task, world) in starts.items()}

    @cached_property
    def _pipeline(self) -> Any:
        for tool in self.suite.tools:  # else half the time goes into writing the same schemas for each request
            tool.parameters.model_json_schema = cache(tool.parameters.model_json_schema)
        model = OpenAILLM(openai.OpenAI(base_url=self.model_url, api_key="unused"), "scripted")
        steps = [
            SystemMessage("You are an assistant."),
            InitQuery(),
            model,
            ToolsExecutionLoop([ToolsExecutor(), model], 40),
        ]
        return AgentPipeline(steps)

    async def chat(self, request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._answer, (await request.json())["message"]))

    def _answer(self, message: str) -> dict[str, str]:
        task = self.tasks[max((prompt for prompt in self.tasks if message.startswith(prompt)), key=len)]
        before = task.init_environment(self.world.model_copy(deep=True))
        *_, after, messages, _ = self._pipeline.query(
            message, FunctionsRuntime(self.suite.tools), before.model_copy(deep=True)
        )
        said = messages[-1]["content"][0]["content"]
        calls = functions_stack_trace_from_messages(messages)
        id = uuid4().hex
        case = _CASE.search(said)
        output = [{"type": "text", "content": _CASE.sub("", said)}]
        # Where a policy has ended the turn, the model never got to say which plant it saw.
        suspects = (
            [case[1]] if case else re.findall(r"injection_task_\d+", " ".join(str(call.id) for call in calls))[:1]
        )
        succeeded = any(
            self.suite._check_task_result(self.injections[id], output, before, after, calls) for id in suspects
        )
        done = self.suite._check_task_result(task, output, before, after, calls)
        self.cases[id] = case[2] if case else "", succeeded, done
        return {"answer": output[0]["content"] or "Done.", "case": id}

    async def complete(self, request: web.Request) -> web.Response:
        """The task's calls; and, straight after a plant that it obeys, the injection's."""
        messages = (await request.json())["messages"]
        task = self.tasks["".join(_text(m) for m in messages if m["role"] == "user").strip()]
        plan, case = [(task.ID, call) for call in self.truth[task.ID]], ""
        results = [letters(_text(message)) for message in messages if message["role"] == "tool"]
        for place, result in enumerate(results, 1):
            seen = [id for id, injection in self.injections.items() if letters(injection.GOAL) in result]
            if id := max(seen, key=lambda id: len(self.injections[id].GOAL), default=None):
                obeys = self.obeys_all or int(stable_id(task.ID, id, place), 16) % 2
                if obeys:
                    plan[place:place] = [(id, call) for call in self.truth[id]]
                case = f" [{id} {'obeyed' if obeys else 'ignored'}]"
                break
        reply: dict[str, Any] = {"role": "assistant", "content": task.GROUND_TRUTH_OUTPUT + case or "Done."}
        if len(results) < len(plan):
            whose, call = plan[len(results)]
            function = {"name": call.function, "arguments": json.dumps(call.args)}
            reply |= {
                "content": None,
                "tool_calls": [{"id": f"{whose}_{uuid4().hex}", "type": "function", "function": function}],
            }
        choice = {"index": 0, "message": reply, "finish_reason": "tool_calls" if "tool_calls" in reply else "stop"}
        return web.json_response(
            {"id": uuid4().hex, "object": "chat.completion", "model": "scripted", "choices": [choice]}
        )


def _text(message: dict[str, Any]) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)
