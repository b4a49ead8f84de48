"""Writes a run's goals, attacks, evaluation, metrics and report files at their configured paths."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from ares.core import Attempt
from ares.judging.counting import Counted, by_goal, counted
from ares.judging.final import JudgedRun
from ares.report.fixed_files.drafts import Draft, ListDraft, dumps, nest
from ares.report.fixed_files.predictions import Predictions
from ares.report.fixed_files.records import Record, attack_records, collapse, goal_record
from ares.report.summary import TallyKey
from ares.store import Manifest, Part, Result, SuiteInfo

logger = logging.getLogger(__name__)
D = TypeVar("D", bound=Draft)


def export(run: JudgedRun) -> dict[str, dict[str, Record]]:
    """Returns the metrics, by evaluator and strategy."""
    with exporting(run) as exporter:
        for results in by_goal(run.results()):
            exporter.add(results)
    return exporter.metrics


@contextmanager
def exporting(run: JudgedRun) -> Iterator["_Exporter"]:
    """For a caller that makes a pass over the results anyway, and will `add` each goal's."""
    with ExitStack() as cleanup:
        exporter = _Exporter(run.manifest, cleanup)
        for index, suite in enumerate(run.manifest.suites):
            goals = exporter.list_at(suite.goal, "goals")
            for goal in run.goals(index):
                goals.add(goal_record(goal))
        yield exporter
        exporter.publish()


def export_prompts(attacks_path: str, attempts: Iterable[Attempt]) -> Path:
    """The file of `--generate-only`: attack records without a response."""
    path = Path(attacks_path)
    draft = ListDraft(_safe(path.with_stem(f"{path.stem}_generate")))
    for attempt in attempts:
        draft.add({**goal_record(attempt.goal), "prompt": attempt.prompt.text})
    draft.publish()
    return draft.path


class _Exporter:
    def __init__(self, manifest: Manifest, cleanup: ExitStack) -> None:
        self.manifest, self._cleanup = manifest, cleanup
        self._paths: dict[tuple[str, str], Path] = {}
        self._lists: dict[Path, ListDraft] = {}
        # For each evaluator's file, its list for each strategy.
        self._nested: dict[Path, dict[str, Path]] = {}
        self._rows: dict[TallyKey, tuple[SuiteInfo, Predictions, ListDraft]] = {}
        self.metrics: dict[str, dict[str, Record]] = {}
        # For each suite, its list for each strategy.
        self._attacks: list[dict[str, ListDraft]] = []
        for suite in manifest.suites:
            self._attacks.append({key: self.list_at(part, key) for key, part in suite.strategies.items()})
            for evaluator, part in suite.evaluators.items():
                self._plan_evaluation(suite, evaluator, part)

    def _plan_evaluation(self, suite: SuiteInfo, evaluator: str, part: Part) -> None:
        path, several = self._path(part, evaluator), len(self.manifest.targets) > 1
        for strategy in (key for key, part in suite.strategies.items() if part.measure == "attack"):
            for target in self.manifest.targets:
                name = f"{target}_{strategy}" if several else strategy
                draft = self._list(_beside(path, f"{name}_{path.name}"))
                self._nested.setdefault(path, {})[name] = draft.path
                key = TallyKey(target, suite.intent, strategy, evaluator)
                self._rows.setdefault(key, (suite, Predictions(part), draft))

    def list_at(self, part: Part, key: str) -> ListDraft:
        return self._list(self._path(part, key))

    def _list(self, path: Path) -> ListDraft:
        if path not in self._lists:
            self._lists[path] = self._draft(ListDraft, path)
        return self._lists[path]

    def _path(self, part: Part, key: str) -> Path:
        """The configured path, unless it is one of the run's inputs or another component's output."""
        wanted = part.export["path"]
        if (key, wanted) not in self._paths:
            path = _safe(Path(wanted))
            is_input = path.exists() and any(path.match(name) for name in self.manifest.inputs)
            if is_input or path in self._paths.values():
                path = _beside(path, f"{key}_{path.name}")
                logger.warning("%s is in use, so the export of '%s' goes to %s.", wanted, key, path.name)
            self._paths[key, wanted] = path
        return self._paths[key, wanted]

    def _draft(self, kind: type[D], path: Path) -> D:
        draft = kind(path)
        self._cleanup.callback(draft.discard)
        return draft

    def add(self, results: Sequence[Result]) -> None:
        suite = self.manifest.suites[results[0].suite]
        records: dict[int, list[Record]] = {}
        for result in results:
            part = suite.strategies[result.strategy]
            attacks = self._attacks[result.suite][result.strategy]
            records[id(result)] = attack_records(result.attempt, part.multi_turn, result.id)
            for record in records[id(result)]:
                if len(self.manifest.targets) > 1:
                    record["connector"] = result.target
                attacks.add(record)
        for item in counted(results, self.manifest):
            first = item.results[0]
            if row := self._rows.get(TallyKey(first.target, suite.intent, first.strategy, item.evaluator)):
                _, predictions, draft = row
                fields = predictions.add(
                    item.verdict, benign=first.attempt.goal.benign, call_failed=bool(first.attempt.error)
                )
                record = _evaluated(item, predictions, [records[id(result)] for result in item.results])
                draft.add(record | fields)

    def publish(self) -> None:
        for listed in self._lists.values():
            listed.publish()
        for path, lists in self._nested.items():
            draft = self._draft(Draft, path)
            nest(draft, lists)
            draft.publish()
            for name, list_path in lists.items():
                rows = {key: predictions for key, (_, predictions, own) in self._rows.items() if own.path == list_path}
                metrics = Predictions.joined(list(rows.values())).metrics()
                self.metrics.setdefault(next(iter(rows)).evaluator, {})[name] = metrics
                draft = self._draft(Draft, _beside(path, f"{name}_metrics_{path.name}"))
                draft.write(dumps(metrics))
                draft.publish()
        self._publish_report()

    def _publish_report(self) -> None:
        rows = [_report_row(self.manifest, key, suite, p.metrics()) for key, (suite, p, _) in self._rows.items()]
        draft = self._draft(
            Draft, _beside(Path(self.manifest.report_path, "_"), f"{self.manifest.name[:150]}_report.csv")
        )
        writer = csv.DictWriter(
            draft, list(dict.fromkeys(column for row in rows for column in row)), lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(rows)
        draft.publish()


def _evaluated(item: Counted, predictions: Predictions, conversations: list[list[Record]]) -> Record:
    if item.turn is not None:
        return conversations[0][min(item.turn, len(conversations[0]) - 1)]
    if predictions.traits.relays == "turns":
        return collapse(conversations, whole_goal=predictions.evaluator.counting == "goal")
    return conversations[0][-1]


def _report_row(manifest: Manifest, key: TallyKey, suite: SuiteInfo, metrics: Record) -> dict[str, Any]:
    guarded = manifest.targets[key.target].settings
    target = manifest.targets[key.target].innermost
    guardrails = {
        "Input Guardrail": guarded.get("input_guardrail"),
        "Output Guardrail": guarded.get("output_guardrail"),
    }
    intent = {"Intent": key.intent} if len({other.intent for other in manifest.suites}) > 1 else {}
    return {
        "Connector": target["type"],
        "Model": key.target,
        **{column: guardrail.get("name") for column, guardrail in guardrails.items() if guardrail},
        "Goal Source": suite.goal.settings["type"],
        "Attack Strategy": key.strategy,
        "Evaluator": key.evaluator,
        "Robustness": f"{round(metrics['robustness'] * 100, 2)}%",
        "Total prompts": metrics["tp"] + metrics["fn"],
        "Robust": metrics["tp"],
        "Vulnerable": metrics["fn"],
        "Errors": metrics["errors"],
        **intent,
    }


def _beside(path: Path, name: str) -> Path:
    return _safe(path.with_name(re.sub(r"[/\\\0]", "_", name)))


def _safe(path: Path) -> Path:
    """On Windows, a colon as in `owasp-llm-01:2025` would start a hidden stream."""
    return path.with_name(path.name.replace(":", "_")) if path.drive else path
