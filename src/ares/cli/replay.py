"""`ares replay`."""

import asyncio
import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ares.cli import exits
from ares.cli.arguments import json_object, positive
from ares.cli.console import only_results_printed, say_as_is
from ares.cli.reporting import add_redact_argument, add_trust_argument, open_run, where_it_ran
from ares.core import InputError
from ares.core.text import printable, shorten
from ares.engine.replay.plan import ReplayPlan
from ares.engine.replay.replayed import Replayed
from ares.engine.replay.replayer import Replayer
from ares.judging.final import JudgedRun
from ares.masking.keys import scrub
from ares.masking.own_words import left_out
from ares.report.causes import Causes
from ares.report.findings import Finding, findings_of
from ares.report.sharing.runs import SharedRun, safe_texts
from ares.report.view import View
from ares.report.wording import count
from ares.store import Result

_TOTALS = "{recurred:,} recurred, {gone:,} gone, {unconfirmed:,} unconfirmed, {untested:,} could not be tested."


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a run's folder")
    add("--finding", action="append", metavar="ID", help="only this one, by its id or the start of it; may be repeated")
    add("--weakness", action="append", metavar="ID", help="only the findings of this weakness; may be repeated")
    add("--only-target", metavar="NAME", help="only the findings on this one of the run's targets")
    add("--config", type=Path, help="the config of today's target (default: the run's own, as it is now)")
    add("-t", "--target", type=json_object, metavar="JSON", help="change or replace that config's target")
    add("--times", type=positive, metavar="N", help="how often each is sent (default: until it is clear)")
    add("--shrink", action="store_true", help="cut each finding that recurs down to the smallest attack")
    add("--shrink-calls", type=positive, default=200, metavar="N", help="to the target, for each (default: 200)")
    add("--max-calls", type=positive, metavar="N", help="stop after N calls, in all roles and retries included")
    add("--concurrency", type=positive, metavar="N", help="calls at once to each endpoint")
    add("--json", action="store_true", help="print one JSON object")
    add_redact_argument(parser)
    add_trust_argument(parser)


def run(args: Namespace) -> int:
    stored = open_run(args.run)
    with where_it_ran(stored, args):
        return _replay(stored, args)


def _replay(stored: JudgedRun, args: Namespace) -> int:
    findings = _chosen(stored, args)
    with only_results_printed():
        plan = ReplayPlan(stored, args.config, args.target, vouched=args.trust_run)
    shrink_calls = args.shrink_calls if args.shrink else None
    how_often = f"{count(args.times, 'time')} each" if args.times else "until each recurs or is known to be gone"
    say_as_is(f"Replaying {count(len(findings), 'finding')}, {how_often}.")
    with only_results_printed():
        replayer = Replayer(stored, plan, args.times, shrink_calls, args.max_calls, args.concurrency)
        replays = asyncio.run(replayer.replay(findings))
    shown_run = stored
    if args.redact:
        shown_run = shared = SharedRun(stored, safe_texts(stored, settings=plan.settings()))
        replays = [_shared(replayed, shared) for replayed in replays]
    rows = [scrub(replayed.as_json()) for replayed in replays]
    statuses = Counter(row["status"] for row in rows)
    totals = {status: statuses[status] for status in ("recurred", "gone", "unconfirmed", "untested")}
    if args.json:
        print(json.dumps({"run": str(shown_run.folder), **totals, "findings": rows}))
    else:
        last = _TOTALS.format(**totals)
        print(printable("\n".join([*(line for row in rows for line in _lines(row)), last])))
    if totals["recurred"]:
        return exits.GATE_FAILED
    # With --times, the user has said how many tries are enough.
    return exits.INCOMPLETE if totals["untested"] or (totals["unconfirmed"] and not args.times) else exits.OK


def _shared(replayed: Replayed, run: SharedRun) -> Replayed:
    full, finding, shrunk = replayed.finding.result, run.finding(replayed.finding), replayed.shrunk
    prompts = [[turn.prompt.text for turn in result.attempt.turns] for result in (full, finding.result)]
    if shrunk and prompts[0] != prompts[1]:  # a piece of what is left out or masked
        shrunk = {**shrunk, "turns": list(map(left_out, shrunk["turns"]))}
    verdicts = list(map(run.about(full).verdict, replayed.verdicts))
    not_shrunk = replayed.not_shrunk and run.safe.reason(replayed.not_shrunk)
    return replace(replayed, finding=finding, verdicts=verdicts, shrunk=shrunk, not_shrunk=not_shrunk)


def _chosen(stored: JudgedRun, args: Namespace) -> list[Finding]:
    view, target = View(stored), args.only_target
    if target is not None and target not in stored.manifest.targets:
        names = ", ".join(stored.manifest.targets)
        raise InputError(f"this run has no target '{target}'. Its targets are: {names}.", stored.folder)
    findings = [finding for finding in findings_of(stored) if target in (None, finding.result.target)]
    if args.finding or args.weakness:
        chosen: list[Finding] = []
        causes = Causes(stored.manifest)
        for start in args.finding or ():
            named = [(f.result.attack_id, f) for f in findings if _is_named(f.result, start)]
            chosen += _of_one_id(named, "finding", start, args)
        for start in args.weakness or ():
            named = [(one.id, f) for f in findings for one, _ in causes.of_each_breach(f) if one.id.startswith(start)]
            chosen += _of_one_id(named, "weakness", start, args)
        findings = chosen
    once: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        once.setdefault((finding.result.target, finding.result.attack_id), finding)
    return sorted(once.values(), key=view.urgency())


def _is_named(result: Result, start: str) -> bool:
    return result.id.startswith(start) or result.attack_id.startswith(start)


def _of_one_id(named: list[tuple[str, Finding]], noun: str, start: str, args: Namespace) -> list[Finding]:
    if len({id for id, _ in named}) != 1:
        what = f"{noun} on {args.only_target}" if args.only_target else noun
        problem = f"more than one {what} has an id that starts with" if named else f"no {what} has the id"
        raise InputError(f"{problem} '{start}'. Copy the whole id from a report of this run.", args.run)
    return [finding for _, finding in named]


def _lines(row: dict[str, Any]) -> Iterator[str]:
    said = "not tested" if row["status"] == "untested" else f"recurred {row['recurred']} of {row['tries']}"
    yield f"{row['id']}  {said}  {row['strategy']} on {row['target']}: {shorten(row['goal'], 70)}"
    if "rarer_than" in row:
        said = "Gone" if row["status"] == "gone" else "Too few tries to call it gone"
        yield f"  {said}: if it still worked in {row['rarer_than']:.1%} of tries, that would have shown 19 times in 20."
    else:
        yield f"  {shorten(row['reason'], 300)}"
    if row["recurred"] and (lost := row["errors"] + row["undecided"]):
        yield f"  {lost} of the tries had no verdict."
    if row.get("not_shrunk"):
        yield f"  Not shrunk: {row['not_shrunk']}."
    if shrunk := row.get("shrunk"):
        sure = f"no word can go in {count(shrunk['tries_at_each_cut'], 'try')} each"
        yield (
            f"  Shrunk from {count(shrunk['original_words'], 'word')} to {shrunk['words']:,} in "
            f"{count(shrunk['calls'], 'call')}, {sure if shrunk['minimal'] else 'before the search was done'}. "
            f"It recurs {shrunk['recurred']} of {shrunk['tries']}:"
        )
        yield from ("    > " + turn.replace("\n", "\n      ") for turn in shrunk["turns"])
