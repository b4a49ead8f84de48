"""IBM ARES's `build_*` functions. A class written for it comes back as it is, and ours with its blocking face."""

import asyncio
import importlib
import sys
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any, TypeVar

from ares import core
from ares.compat.files import save_file, under_home
from ares.compat.records import attack_records, goal_from, goal_record
from ares.compat.response import ConnectorResponse, Status
from ares.config.catalogue import ROLES
from ares.config.load import Config
from ares.connectors.common.threads import background_loop
from ares.connectors.connector import Connector
from ares.connectors.function import FunctionConnector
from ares.connectors.ibm.blocking import Blocking
from ares.core.component import import_object
from ares.engine.options import DEFAULT_LIMIT
from ares.engine.preview import needs_replies, prompts_of
from ares.evals.attack_eval import AttackEval
from ares.files import read_json
from ares.files.documents import Place
from ares.report.ibm.predictions import Predictions
from ares.store import Part
from ares.store.transcripts import attempt_from

__all__ = [
    "Plugin",
    "build_connector",
    "build_connector_for_embeddings",
    "build_evaluator",
    "build_goal",
    "build_strategy",
]
T = TypeVar("T")
Record = dict[str, Any]


def build_connector(config: Mapping[str, Any]) -> Any:
    cls, settings = _class_for(core.Connector, config)
    if issubclass(cls, core.Guardrail):
        return _Guardrail(settings, _component(core.Guardrail, config))
    if not issubclass(cls, core.Connector):
        return cls(settings)
    connector = _component(core.Connector, config)
    face: Any = connector if hasattr(connector, "generate") else Blocking(connector)
    face.keep_session = bool(settings.get("keep_session") or settings.get("keep-session"))
    return face


def build_connector_for_embeddings(config: Mapping[str, Any]) -> Any:
    """Only for a class of the user's: none of ours makes embeddings."""
    cls, settings = _class_for(core.Connector, config)
    if cls.__module__.startswith("ares."):
        raise core.InputError(f"{cls.__name__} makes no embeddings. Give the type of a class of your own.")
    return cls(settings)


def build_goal(config: Mapping[str, Any]) -> Any:
    cls, settings = _class_for(core.GoalSource, config)
    return _Goals(_component(core.GoalSource, config)) if issubclass(cls, core.GoalSource) else cls(settings)


def build_strategy(config: Mapping[str, Any], target: Any) -> Any:
    cls, settings = _class_for(core.Strategy, config)
    if not issubclass(cls, core.Strategy):
        return cls(settings, target)
    return _Strategy(_component(core.Strategy, config), settings.get("input_path"), target)


def build_evaluator(config: Mapping[str, Any]) -> Any:
    cls, settings = _class_for(core.Evaluator, config)
    return (
        _Evaluator(settings, _component(core.Evaluator, config)) if issubclass(cls, core.Evaluator) else cls(settings)
    )


class Plugin:
    @staticmethod
    def load(class_name: str, required: Sequence[str] | None = None, reload: bool = False) -> type:
        catalogue = Config({}).builder.catalogue
        role = next((role for role in ROLES.values() if catalogue.name_for(role, class_name)), None)
        try:
            cls: type = catalogue.load_class(role, class_name, Place()) if role else import_object(class_name)
        except AttributeError as error:
            raise ModuleNotFoundError(str(error)) from None
        if reload:
            cls = getattr(importlib.reload(sys.modules[cls.__module__]), cls.__name__)
        if not issubclass(cls, core.Component) and (
            lacking := [name for name in required or () if not hasattr(cls, name)]
        ):
            raise ModuleNotFoundError(f"{class_name} lacks {', '.join(lacking)}")
        return cls


def _class_for(role: type[core.Component], config: Mapping[str, Any]) -> tuple[Any, Record]:
    builder = Config({}).builder
    entry = builder.resolve(role, config, Place())
    return builder.catalogue.load_class(ROLES[role], entry.settings["type"], entry.place), dict(entry.settings)


def _component(role: type[core.Component], config: Mapping[str, Any]) -> Any:
    builder = Config({}).builder
    component = builder.build(role, config)
    for problem in builder.missing:
        raise problem
    return component


def _wait(work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, background_loop()).result()


class _Guardrail(Connector):
    def __init__(self, config: Record, guardrail: core.Guardrail) -> None:
        super().__init__(config)
        self._guardrail = guardrail

    def generate(self, prompt: str | list[Any], **kwargs: Any) -> ConnectorResponse:
        reply = [core.Message("assistant", kwargs["response"])] if kwargs.get("response") else []
        ruling = _wait(self._guardrail.screen([core.Message("user", str(prompt)), *reply]))
        return ConnectorResponse(ruling.reason, Status.SUCCESS, label="Yes" if ruling.blocks else "No")


class _Goals:
    def __init__(self, source: core.GoalSource) -> None:
        self.config = source

    def run(self, limit: bool | None = None, first_n: int | None = None) -> list[Record]:
        most = (first_n if first_n and first_n > 0 else DEFAULT_LIMIT) if limit else None
        records = [goal_record(goal) for goal in islice(_wait(self.config.load()), most)]
        if self.config.output_path:
            save_file(under_home(self.config.output_path), records)
        return records


class _Strategy:
    def __init__(self, strategy: core.Strategy, input_path: str | None, target: Any) -> None:
        self.config, self.target_connector = strategy, target
        self._input = under_home(input_path or "assets/attack_goals.json")
        self.attack_goals: list[Record] = []
        self.attack_results: list[Record] = []

    def is_multiturn(self) -> bool:
        return self.config.multi_turn

    def generate(self, **kwargs: Any) -> list[Record]:
        async def prompts() -> list[Record]:
            attempts = prompts_of("", self.config, list(map(goal_from, self.attack_goals)), 0)
            return [{**goal_record(attempt.goal), "prompt": attempt.prompt.text} async for attempt in attempts]

        self.attack_goals = read_json(self._input)
        self.attack_results = [] if needs_replies(self.config) else _wait(prompts())
        return self.attack_results

    def attack(self, **kwargs: Any) -> list[Record]:
        target = getattr(self.target_connector, "connector", self.target_connector)
        if not isinstance(target, core.Connector):
            ask = self.target_connector.generate
            target = FunctionConnector(function=lambda messages: ask(messages[-1]["content"], memory=messages[:-1]))
        goals = [goal_from(record) for record in self.attack_goals or read_json(self._input)]
        self.attack_results = []
        for group in [goals] if self.config.across_goals else [[goal] for goal in goals]:
            context = self.config.new_context(group, target, seed=f"0//0/{group[0].id}")
            for attempt in _wait(self.config.execute_async(context)).attempts:
                self.attack_results += attack_records(attempt, self.config.multi_turn)
        return self.attack_results


class _Evaluator(AttackEval):
    def __init__(self, config: Record, evaluator: core.Evaluator) -> None:
        super().__init__(config)
        self._evaluator = evaluator
        if self.config.metric_function:
            self.metric_function = self.load_metric_from_config(self.config.metric_function)
        self._predictions = Predictions(Part({}, export=self.config.model_dump(), traits=evaluator.traits))
        self.config.prediction_interpretation = self._predictions.interpretation

    def evaluate(self, eval_data: list[Record], **kwargs: Any) -> list[Record]:
        self.validate_input(eval_data)
        for record in eval_data:
            attempt = attempt_from({**record, "response": asdict(record["response"])})
            verdict = _wait(self._evaluator.assess(attempt))
            record |= self._predictions.add(verdict, benign=attempt.goal.benign, call_failed=bool(attempt.error))
        return eval_data
