"""`ares evaluate`."""

from __future__ import annotations

import asyncio
import shlex
import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from ares.cli import exits
from ares.cli.arguments import fraction, json_object, positive
from ares.cli.console import only_results_printed, say, say_as_is, showing
from ares.cli.preview import dry_run, generate_only, resolved_config
from ares.cli.reporting import REDACT_HELP, add_gate_arguments, gate_failed, gate_of, show_dashboard
from ares.config.load import Config
from ares.config.plan import Plan
from ares.core import InputError
from ares.engine.options import DEFAULT_LIMIT, Options, Progress
from ares.engine.resume import folder_for
from ares.engine.run import run_plan
from ares.judging.final import JudgedRun
from ares.report import formats
from ares.report.fixed_files.export import exporting
from ares.report.gate import Gate
from ares.report.sharing.paths import Project
from ares.report.view import View


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="the YAML file")
    add("-l", "--limit", action="store_true", help=f"use only the first {DEFAULT_LIMIT} goals")
    add("-n", "--first", type=positive, metavar="N", help="use only the first N goals")
    add("-t", "--target", type=json_object, metavar="JSON", help="change or replace the config's target")
    add("-v", "--verbose", action="store_true", help="print the resolved config, and log each failed try")
    add("--json", action="store_true", help="print the summary as one JSON object")
    add("--dashboard", action="store_true", help="write dashboard.html in the run's folder, and open it")
    add("--redact", action="store_true", help=REDACT_HELP)
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: a new one under the report path)")
    add("--resume", action="store_true", help="go on with the run in --out, or with the config's newest one")
    add("--concurrency", type=positive, metavar="N", help="calls at once to each endpoint (default: 8; local: 32)")
    add("--seed", type=int, metavar="N", help="the same seed gives the same attempts (default: 0)")
    add("--repeat", type=positive, metavar="N", help="make each attempt N times, for a target that samples")
    add("--ray", metavar="ADDRESS", help="run on a Ray cluster; 'local' starts one")

    add = parser.add_argument_group("in place of a run").add_mutually_exclusive_group().add_argument
    add("--dry-run", action="store_true", help="check everything and print the plan; send nothing")
    add("-c", "--test", action="store_true", help="send one harmless message, and show the request and the reply")
    add("--generate-only", action="store_true", help="write the attack prompts, and do not send them")

    add = parser.add_argument_group("budgets").add_argument
    add("--max-calls", type=positive, metavar="N", help="stop after N calls, in all roles and retries included")
    add("--max-tokens", type=positive, metavar="N", help="stop before N tokens are passed, in all roles")
    add(
        "--max-error-rate",
        type=fraction,
        default=0.0,
        metavar="R",
        help="exit 3 above this share of errors (default: 0)",
    )
    add_gate_arguments(parser)


def run(args: Namespace) -> int:
    if args.redact and (args.test or args.dry_run or args.generate_only):
        raise InputError("--redact is for the report of a run, and this command makes none. Leave it out.")
    with only_results_printed():
        plan = Config(args.config, args.target).plan()
    gate = gate_of(args, folder_for(plan, Options(out=args.out, resume=True)) if args.resume else None)
    options = Options(
        out=args.out,
        resume=args.resume,
        limit=args.first or (DEFAULT_LIMIT if args.limit else None),
        seed=args.seed,
        repeat=args.repeat,
        concurrency=args.concurrency,
        max_calls=args.max_calls,
        max_tokens=args.max_tokens,
        max_error_rate=args.max_error_rate,
        ray=args.ray,
        baseline=gate.baseline,
        accepted=gate.accepted,
    )
    if args.verbose:
        say(resolved_config(plan))
    if args.dry_run:
        return asyncio.run(dry_run(plan, options, as_json=args.json))
    if args.generate_only:
        return asyncio.run(generate_only(plan, options))
    if args.test:
        return asyncio.run(_test(plan))

    progress = Progress()
    try:
        with only_results_printed():
            finished = asyncio.run(_run(plan, options, progress))
        return _report(View(finished, gate, redact=args.redact), args)
    except (KeyboardInterrupt, asyncio.CancelledError):
        say_as_is(f"Interrupted. {_how_to_resume(args, gate, progress.folder)}" if progress.folder else "Interrupted.")
        return exits.INTERRUPTED


async def _run(plan: Plan, options: Options, progress: Progress) -> JudgedRun:
    task = asyncio.current_task()
    # A cancelled CI job sends SIGTERM. Windows, and threads other than the main one, have no such handlers.
    with suppress(NotImplementedError, RuntimeError):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, lambda: task and task.cancel())
    async with showing(progress):
        return await run_plan(plan, options, progress)


async def _test(plan: Plan) -> int:
    from ares.cli.probe import probe

    for problem in plan.missing:
        raise problem
    return max([await probe(target) for target in plan.targets.values()])


def _report(view: View, args: Namespace) -> int:
    run, written = view.full, True
    try:
        with only_results_printed(), exporting(run) as exporter:
            view.summarise(also=exporter.add)
    except Exception as error:  # a full disk, or a user's metric function: the run itself is safe
        say(f"error: IBM ARES's files were not written: {error}. Fix that, and run again with --resume.")
        written = False
    formats.write(view, "json" if args.json else "table", sys.stdout)
    if args.dashboard or args.resume:
        try:
            if args.dashboard:
                show_dashboard(view)
            else:
                formats.refresh_dashboard(view)
        except OSError as error:
            say(f"error: the dashboard was not written: {error}. Fix that, and use `ares show-report --dashboard`.")
            written = False
    if view.incomplete:
        say_as_is(f"Incomplete: {view.incomplete}".replace("\n", " "))
        if run.unfinished or view.summary.failed:
            say_as_is(_how_to_resume(args, view.gate, run.folder))
    if gate_failed(view):
        return exits.GATE_FAILED
    falls_short = view.incomplete if view.gate.is_set else view.summary.conclusion.failure
    return exits.INCOMPLETE if falls_short or not written else exits.OK


def _how_to_resume(args: Namespace, gate: Gate, folder: Path) -> str:
    def shown(path: Path, placeholder: str) -> str:
        return Project(args.config).in_command(path, placeholder) if args.redact else str(path)

    command = ["ares", "evaluate", shown(args.config, "CONFIG"), "--resume", "--out", shown(folder, "RUN")]
    # The run does not remember these. Without them, it would pass a gate that it fails, and print what it should not.
    if args.fail_above is not None:
        command += ["--fail-above", str(args.fail_above)]
    if gate.baseline:  # by its folder, since a config's newest run would now be this one
        command += ["--baseline", shown(gate.baseline.folder, "BASELINE")]
    if args.accepted:
        command += ["--accepted", shown(args.accepted, "FILE")]
    if args.redact:
        command.append("--redact")
    # The text of --target is not repeated, since it can hold a key.
    return f"To go on: {shlex.join(command)}{' with the same --target' if args.target else ''}"
