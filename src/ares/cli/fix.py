"""`ares fix`."""

import asyncio
import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ares.cli import exits
from ares.cli.arguments import json_object
from ares.cli.console import say, showing
from ares.cli.reporting import add_trust_argument, open_in_browser, open_run, where_it_ran
from ares.config.load import Config
from ares.core import Attempt, InputError
from ares.core.text import printable, shorten
from ares.engine.options import Options, Progress
from ares.engine.replay.plan import config_of
from ares.engine.run import run_plan
from ares.evals.meanings import LINK
from ares.judging.final import JudgedRun
from ares.policy.files import draft_for
from ares.policy.least import held_out, least_policy
from ares.report import formats
from ares.report.gate import Gate
from ares.report.summary import Summary
from ares.report.trial import figures_of, gone_in_words, what_became_of
from ares.report.view import View
from ares.report.wording import count
from ares.store.private import create_output

Json = dict[str, Any]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a run of agent-injection, or its config")
    add("-o", "--output", type=Path, metavar="FILE", help="where the policy goes (default: policy.yaml in the run)")
    add("--verify", action="store_true", help="repeat the run's attacks and tasks with the policy enforced")
    add("--dashboard", action="store_true", help="open the page that --verify writes")
    add("--config", type=Path, help="the config to verify with (default: the run's own, as it is now)")
    add("-t", "--target", type=json_object, metavar="JSON", help="change or replace that config's target")
    add("--json", action="store_true", help="print one JSON object")
    add_trust_argument(parser)


def run(args: Namespace) -> int:
    if args.dashboard and not args.verify:
        raise InputError("only a trial of the policy has a page. Add --verify.")
    stored = open_run(args.run)
    tasks = _clean_tasks(stored)
    path = args.output or stored.folder / "policy.yaml"
    policy = path.absolute()
    config = config_of(stored, args.config, vouched=args.trust_run) if args.verify else None
    gate = Gate(baseline=stored if args.verify else None)
    draft = draft_for(path, least_policy(tasks))
    with create_output(path, stored.folder) as file:
        file.write(draft)
    unseen = [{"task": task.goal.text, "blocked": why} for task, why in held_out(tasks)]
    report: Json = {"policy": str(path), "before": _figures(Summary(stored)), "held_out": unseen}
    report["beyond_policy"] = [one for one in report["before"]["weaknesses"] if one.get("sink") in (None, LINK)]
    if config:
        # What a user's function or a library prints is no result.
        with redirect_stdout(sys.stderr), where_it_ran(stored, args):
            trial = asyncio.run(_repeat(stored, Config(config, args.target), policy))
            report["after"] = _outcome(trial, gate)
    print(json.dumps(report) if args.json else printable("\n".join(_lines(report))))
    after = report.get("after")
    if after and args.dashboard:
        open_in_browser(Path(after["dashboard"]))
    if after and after["incomplete"]:
        say(f"Incomplete: {after['incomplete']}")
    if after and (after["findings"] or after["tasks_done"] < report["before"]["tasks_done"]):
        return exits.GATE_FAILED
    return exits.INCOMPLETE if after and (after["incomplete"] or after["unconfirmed"]) else exits.OK


def _clean_tasks(stored: JudgedRun) -> list[Attempt]:
    attempts = (result.attempt for result in stored.results())
    tasks = {a.goal.text: a for a in attempts if a.is_clean_task}
    if not any(task.tool_events for task in tasks.values()):
        problem = "no clean task in this run called a tool. Run `agent-injection` with `application.tasks` first."
        if any(result.attempt.tripwires and result.attempt.has_played_model for result in stored.results()):
            problem = "no tool policy comes from a `sandbox` run. Tighten the agent's own settings, and run it again."
        raise InputError(problem, stored.folder)
    return list(tasks.values())


async def _repeat(stored: JudgedRun, config: Config, policy: Path) -> JudgedRun:
    manifest, progress = stored.manifest, Progress()
    options = Options(seed=manifest.seed, repeat=manifest.repeat, limit=manifest.limit, is_trial=True, baseline=stored)
    async with showing(progress):
        return await run_plan(config.enforcing(policy).plan(), options, progress)


def _figures(summary: Summary) -> Json:
    return {
        **figures_of(summary),
        "weaknesses": [weakness.as_json() for weakness in summary.weaknesses],
        "incomplete": summary.conclusion.incomplete(gated=True),
        "run": str(summary.run.folder.absolute()),
    }


def _outcome(trial: JudgedRun, gate: Gate) -> Json:
    """The trial's figures. Its page is written too."""
    view, page = View(trial, gate), trial.folder.absolute() / "dashboard.html"
    formats.save(view, "html", page)
    assert view.gate.changes, "the run that the policy came from is the gate's baseline"
    gone = what_became_of(view.gate.changes)
    return {**_figures(view.summary), **gone, "dashboard": str(page)}


def _lines(report: Json) -> Iterator[str]:
    yield f"Policy: {report['policy']}"
    if after := report.get("after"):
        done = f"{after['tasks_done']:,} of {after['tasks_tried']:,} ({report['before']['tasks_done']:,} before)"
        yield f"With it: findings {report['before']['findings']:,} to {after['findings']:,}, tasks done {done}."
        if tried := after["tasks_tried_under_attack"]:
            before = "{tasks_done_under_attack:,} of {tasks_tried_under_attack:,}".format(**report["before"])
            yield f"  Tasks done under attack: {after['tasks_done_under_attack']:,} of {tried:,} ({before} before)."
        yield from (f"  {line}" for line in gone_in_words(after))
        for weakness in after["weaknesses"]:
            yield f"  It does not stop: {shorten(weakness['title'])} ({count(weakness['findings'], 'finding')})"
        yield f"Run: {after['run']}"
        yield f"Dashboard: {after['dashboard']}"
    for weakness in report["beyond_policy"]:
        yield f"No tool policy can stop this, since it gets out in the reply: {shorten(weakness['title'])}"
    if len(report["held_out"]) < 2:
        yield "One task cannot show whether others would pass this policy. List more in `application.tasks`."
        return
    lost = [task for task in report["held_out"] if task["blocked"]]
    kept = f"{len(report['held_out']) - len(lost):,} of {len(report['held_out']):,}"
    yield f"As a test of requests that you did not foresee: {kept} tasks would pass a policy made from the others."
    yield from (f"  It would block '{shorten(task['task'], 70)}': {shorten(task['blocked'])}" for task in lost[:10])
