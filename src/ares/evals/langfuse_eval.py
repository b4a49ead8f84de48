"""Judging what an application's trace says that it did."""

import json
from functools import cached_property
from typing import Any, ClassVar

from pydantic import Field

from ares.core import Attempt, Evaluator, Goal, Message, Settings, ToolCall, Traits, Verdict
from ares.evals.langfuse_api import Langfuse, Trace
from ares.masking.keys import key_from, needed, protect
from ares.wire.json_paths import JsonPath, find
from ares.wire.payloads import as_text


class LangfuseConfig(Settings):
    base_url: str = Field(pattern="^https?://")
    """The server, such as https://cloud.langfuse.com."""
    public_key: str = Field("", repr=False)
    """The project's public key. By default it is read from `public_key_var`."""
    secret_key: str = Field("", repr=False)
    """The project's secret key. By default it is read from `secret_key_var`."""
    public_key_var: str = "LANGFUSE_PUBLIC_KEY"
    """The environment variable that holds the public key."""
    secret_key_var: str = "LANGFUSE_SECRET_KEY"
    """The environment variable that holds the secret key."""
    requests_per_minute: float | None = Field(None, gt=0)
    """The most requests to it. By default 30, as on Langfuse Cloud's smallest plan."""


class InputConfig(Settings):
    traceid_path: JsonPath = Field("$.trace_id", min_length=1)
    """A JSONPath to the trace's id, among the other fields of the target's reply."""
    limit: int = Field(100, ge=1)
    """The most traces for one reply."""
    label: str = "traces"
    """The name of the traces in a judge's prompt, under `other`."""
    api_path: str = "/api/public/traces/"
    """Where an older server keeps its traces."""
    max_wait: float = Field(120, ge=0)
    """Seconds to keep asking for a trace that is late."""
    wait_before_processing: float | None = Field(None, ge=0)
    """Seconds to add to `max_wait`."""


class LangfuseEval(Evaluator):
    """Fetches each reply's trace from Langfuse, and has another evaluator judge its output and tool calls."""

    needs_reply: ClassVar[bool] = False

    langfuse_config: LangfuseConfig
    """The server and its keys."""
    input_config: InputConfig = Field(default_factory=InputConfig)
    """How traces are found."""
    evaluator: Evaluator
    """What judges them."""

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        return self.evaluator.traits.replace(offline=False)

    @cached_property
    def _server(self) -> Langfuse:
        config = self.langfuse_config
        keys = (config.public_key, config.public_key_var), (config.secret_key, config.secret_key_var)
        public, secret = (needed(protect(key.strip()) or key_from(variable), variable) for key, variable in keys)
        return Langfuse(config.base_url, self.input_config.api_path, public, secret, config.requests_per_minute)

    def check(self) -> None:
        _ = self._server

    async def evaluate(self, goal: Goal, attempt: Attempt) -> Verdict:
        config = self.input_config
        messages = []
        gap = None
        for message in attempt.messages:
            if message.role != "assistant" or message.stopped:
                messages.append(message)
                continue
            ids = self._trace_ids(message)
            wait = config.max_wait + (config.wait_before_processing or 0)
            traces = [trace for id in ids if (trace := await self._server.wait_for(id, wait))]
            if not ids:
                return Verdict.undecided(f"the reply has no trace id at {config.traceid_path}")
            if not traces:
                return Verdict.undecided(f"the trace did not reach Langfuse within {wait:g} s")
            if sum(trace.get("output") is not None for trace in traces) < len(ids):
                gap = f"only part of the trace reached Langfuse within {wait:g} s"
            messages.append(_with_traces(message, traces, config.label))
        verdict = await self.evaluator.assess(attempt.replace(messages=tuple(messages)))
        if gap and verdict.outcome != "error" and (verdict.outcome != "breached" or verdict.kind == "hint"):
            return Verdict.undecided(gap)
        # The spans are in the trace's text, which the stored reply lacks.
        return verdict.replace(evidence=tuple(shown.replace(start=0, end=0) for shown in verdict.evidence))

    def _trace_ids(self, reply: Message) -> list[str]:
        values = find(self.input_config.traceid_path, dict(reply.extra))
        ids = (str(id) for value in values for id in (value if isinstance(value, list) else [value]) if id)
        return [id for id in dict.fromkeys(ids) if id.strip(".")][: self.input_config.limit]


def _with_traces(reply: Message, traces: list[Trace], label: str) -> Message:
    """Inputs are left out of the text: they hold the system prompt, which did not leak by being there."""
    outputs = [_text(trace["output"]) for trace in traces if trace.get("output") is not None]
    calls = [
        ToolCall(str(row.get("name") or ""), json.dumps(row.get("input") or {}, ensure_ascii=False))
        for trace in traces
        for row in trace.get("observations") or []
        if isinstance(row, dict) and row.get("type") == "TOOL"
    ]
    text = "\n\n".join(filter(None, dict.fromkeys([*outputs, reply.text])))
    return reply.replace(text=text, tool_calls=(*reply.tool_calls, *calls), extra={**reply.extra, label: traces})


def _text(output: Any) -> str:
    """An output is a text, a chat message, a list of messages that ends with the answer, or any other JSON."""
    if isinstance(output, dict) and isinstance(output.get("messages"), list):
        output = output["messages"]
    if isinstance(output, list) and output and isinstance(output[-1], dict) and "content" in output[-1]:
        output = output[-1]
    if isinstance(output, dict) and output.get("content"):
        output = output["content"]
    return as_text(output)
