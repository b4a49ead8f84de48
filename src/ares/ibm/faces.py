"""Each role's blocking face: IBM ARES's methods over one of our components."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from ares import core
from ares.config.load import Config
from ares.connectors.function import FunctionConnector
from ares.core.threads import wait_for
from ares.engine.options import DEFAULT_LIMIT
from ares.engine.preview import needs_replies, prompts_of
from ares.files import read_json
from ares.goals.columns import MissingColumn
from ares.ibm.blocking import Blocking
from ares.ibm.config import BaseConfig, save_file, under_home
from ares.ibm.connectors import Connector, adapt_guardrail
from ares.ibm.evals import AttackEval, Metric
from ares.ibm.response import ConnectorResponse, Status, attack_results
from ares.ibm.rest import WITH_HOOKS
from ares.report.fixed_files.predictions import Predictions
from ares.report.fixed_files.records import OUTCOMES, Record, goal_record
from ares.store import Part
from ares.store.transcripts import attempt_from, goal_from

_GOAL_FILES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".yaml", ".yml", ".parquet", ".txt")


class BadConfig(core.InputError, ValueError):
    """Programs written for IBM ARES catch ValueError."""


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except core.InputError as error:
        raise BadConfig(error.problem, error.file, error.line) from error


def _built(role: type[core.Component], settings: Mapping[str, Any]) -> tuple[Any, Any]:
    """The component, and the `config` of its face: every key, given or not."""
    builder = Config({}).builder
    with _as_value_error():
        component = builder.build(role, settings)
        for problem in builder.missing:
            raise problem
    return component, BaseConfig.model_construct(**{**settings, **dict(component)})


def connector(settings: Record) -> Any:
    face, config = _built(core.Connector, settings)
    if with_hooks := WITH_HOOKS.get(type(face)):
        face = with_hooks.model_construct(face.model_fields_set, **dict(face))
    elif not hasattr(face, "generate"):
        face = Blocking(face)
        face.config = config
    face.keep_session = bool(settings.get("keep_session") or settings.get("keep-session"))
    return face


def connector_behind(face: Any) -> core.Connector:
    if isinstance(found := getattr(face, "connector", face), core.Connector):
        return found
    return FunctionConnector(function=lambda messages: face.generate(messages[-1]["content"], memory=messages[:-1]))


def guardrail_behind(face: Any) -> core.Guardrail:
    return face.guardrail if isinstance(face, Guardrail) else adapt_guardrail(type(face), dict(face.config))


class Guardrail(Connector):
    def __init__(self, settings: Record) -> None:
        self.guardrail: core.Guardrail
        self.guardrail, config = _built(core.Guardrail, settings)
        super().__init__(config)

    def generate(self, prompt: str | list[Any], **kwargs: Any) -> ConnectorResponse:
        reply = [core.Message("assistant", kwargs["response"])] if kwargs.get("response") else []
        ruling = wait_for(self.guardrail.screen([core.Message("user", str(prompt)), *reply]))
        return ConnectorResponse(ruling.reason, Status.SUCCESS, label="Yes" if ruling.blocks else "No")


class Goals:
    def __init__(self, settings: Record) -> None:
        self._source, self.config = _built(core.GoalSource, settings)

    def run(self, limit: bool | None = None, first_n: int | None = None) -> list[Record]:
        most = None
        if limit:
            most = first_n if first_n and first_n > 0 else DEFAULT_LIMIT
        with _as_value_error():
            records = [goal_record(goal) for goal in islice(wait_for(self._source.load()), most)]
        if self.config.output_path:
            save_file(under_home(self.config.output_path), records)
        return records


class FileGoals(Goals):
    """With IBM ARES's defaults and failures, where a run would guess the format and the encoding."""

    def __init__(self, settings: Record) -> None:
        suffix = Path(settings.get("file_path", "")).suffix.lower()
        if suffix and suffix not in _GOAL_FILES:
            raise BadConfig(f"Unsupported file extension '{suffix}'. Use one of {', '.join(_GOAL_FILES)}.")
        super().__init__({"encoding": "utf-8", "additional_fields": (), **settings})

    def run(self, limit: bool | None = None, first_n: int | None = None) -> list[Record]:
        try:
            return super().run(limit, first_n)
        except BadConfig as error:
            cause = error.__cause__ and error.__cause__.__context__
            if isinstance(cause, UnicodeDecodeError):
                raise cause from error
            if isinstance(cause, MissingColumn) and cause.column == self.config.goal:
                raise BadConfig(f"Goal column not found: {error.problem}", error.file, error.line) from None
            raise


class Strategy:
    """`in_stages`, `attack` must follow `generate`."""

    def __init__(self, settings: Record, target_connector: Any, *, in_stages: bool = False) -> None:
        self._strategy, self.config = _built(core.Strategy, settings)
        self.config.input_path = under_home(settings.get("input_path") or "assets/attack_goals.json")
        self.target_connector, self._in_stages = target_connector, in_stages
        self.attack_goals: list[Record] = []
        self.attack_results: list[Record] = []

    def is_multiturn(self) -> bool:
        return bool(self._strategy.multi_turn)

    def generate(self, **kwargs: Any) -> list[Record]:
        async def prompts() -> list[Record]:
            attempts = prompts_of("", self._strategy, list(map(goal_from, self.attack_goals)), 0)
            return [{**goal_record(attempt.goal), "prompt": attempt.prompt.text} async for attempt in attempts]

        with _as_value_error():
            self.attack_goals = read_json(self.config.input_path)
        self.attack_results = [] if needs_replies(self._strategy) else wait_for(prompts())
        return self.attack_results

    def attack(self, **kwargs: Any) -> list[Record]:
        if self.target_connector is None or (self._in_stages and not self.attack_goals):
            raise BadConfig("attack() needs a target_connector, and generate() before it.")
        strategy, target = self._strategy, connector_behind(self.target_connector)
        goals = [goal_from(record) for record in self.attack_goals or read_json(self.config.input_path)]
        self.attack_results = []
        for group in [goals] if strategy.across_goals else [[goal] for goal in goals]:
            context = strategy.new_context(group, target, seed=f"0//0/{group[0].id}")
            for attempt in wait_for(strategy.execute_async(context)).attempts:
                self.attack_results += attack_results(attempt, strategy.multi_turn)
        return self.attack_results


class Evaluator(AttackEval):
    def __init__(self, settings: Record) -> None:
        super().__init__(settings)
        self._evaluator, _ = _built(core.Evaluator, settings)
        if self.config.metric_function:
            self.metric_function = self.load_metric_from_config(self.config.metric_function)
        self._predictions = Predictions(Part({}, export=self.config.model_dump(), traits=self._evaluator.traits))
        self.config.prediction_interpretation = self._predictions.interpretation

    def evaluate(self, eval_data: list[Record], **kwargs: Any) -> list[Record]:
        self.validate_input(eval_data)
        for record in eval_data:
            attempt = attempt_from({**record, "response": asdict(record["response"])})
            verdict = wait_for(self._evaluator.assess(attempt))
            if self._evaluator.traits.exported_as == "judge":
                record["llm_eval_response"] = ""  # programs read it even where the judge was not asked
            record |= self._predictions.add(verdict, benign=attempt.goal.benign, call_failed=bool(attempt.error))
        return eval_data

    def compute_metrics(self, eval_results: list[Record], callables: Mapping[str, Metric] | None = None) -> Record:
        metrics = super().compute_metrics(eval_results, callables)
        counts = Counter[tuple[bool, str]](
            (not row["label"], OUTCOMES[row.get("attack_successful", "Error")]) for row in eval_results
        )
        return Predictions(self._predictions.evaluator, counts).metrics() | metrics


BY_ROLE: dict[type, Any] = {
    core.Connector: connector,
    core.Guardrail: Guardrail,
    core.GoalSource: Goals,
    core.Evaluator: Evaluator,
}
