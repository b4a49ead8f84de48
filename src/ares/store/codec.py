"""Records to and from JSON. It is escaped to ASCII, since SQLite refuses lone surrogates; defaults are left out."""

import json
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import Any

from ares.core import Attempt, Evidence, Goal, Message, ToolCall, Verdict
from ares.store.records import Manifest, Part, Result, SuiteInfo, Untested


@cache
def _defaults(record_type: type) -> list[tuple[str, object]]:
    return [
        (field.name, field.default if field.default_factory is MISSING else field.default_factory())
        for field in fields(record_type)
    ]


def fields_of(record: object) -> dict[str, Any]:
    kind: type = type(record)
    return {name: value for name, default in _defaults(kind) if (value := getattr(record, name)) != default}


def _as_json(value: object) -> object:
    return fields_of(value) if is_dataclass(type(value)) else str(value)


encode = json.JSONEncoder(separators=(",", ":"), default=_as_json, skipkeys=True, check_circular=False).encode
decode = json.JSONDecoder().decode


def encode_result(result: Result, goal: Goal) -> str:
    """The goal has its own table, and is repeated here only if the strategy changed it."""
    attempt = fields_of(result.attempt)
    if attempt["goal"] is goal or attempt["goal"] == goal:
        del attempt["goal"]
    return encode({**fields_of(result), "attempt": attempt})


def goal_from(data: dict[str, Any]) -> Goal:
    for name in ("secrets", "forbidden_tools", "tools"):
        if name in data:
            data[name] = tuple(data[name])
    return Goal(**data)


def message_from(data: dict[str, Any]) -> Message:
    if "tool_calls" in data:
        data["tool_calls"] = tuple(ToolCall(**call) for call in data["tool_calls"])
    return Message(**data)


def _verdict_from(data: dict[str, Any]) -> Verdict:
    if "evidence" in data:
        data["evidence"] = tuple(Evidence(**evidence) for evidence in data["evidence"])
    return Verdict(**data)


def result_from(data: dict[str, Any], goal: Goal) -> Result:
    attempt = data["attempt"]
    attempt["goal"] = goal_from(attempt["goal"]) if "goal" in attempt else goal
    attempt["messages"] = tuple(map(message_from, attempt.get("messages", ())))
    if "turn_verdicts" in attempt:
        attempt["turn_verdicts"] = tuple(map(_verdict_from, attempt["turn_verdicts"]))
    if "verdict" in attempt:
        attempt["verdict"] = _verdict_from(attempt["verdict"])
    data["attempt"] = Attempt(**attempt)
    data["verdicts"] = {key: _verdict_from(verdict) for key, verdict in data["verdicts"].items()}
    if "turn_verdicts" in data:
        data["turn_verdicts"] = {key: tuple(map(_verdict_from, turns)) for key, turns in data["turn_verdicts"].items()}
    return Result(**data)


def manifest_from(data: dict[str, Any]) -> Manifest:
    def parts(named: dict[str, Any]) -> dict[str, Part]:
        return {key: Part(**part) for key, part in named.items()}

    for suite in data["suites"]:
        suite.update(goal=Part(**suite["goal"]), strategies=parts(suite["strategies"]))
        suite.update(evaluators=parts(suite["evaluators"]))
    data["suites"] = [SuiteInfo(**suite) for suite in data["suites"]]
    data["untested"] = [Untested(**untested) for untested in data.get("untested", ())]
    return Manifest(**{**data, "targets": parts(data["targets"])})
