"""`ares judge`."""

import asyncio
import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import TextIO

from ares.cli import exits
from ares.cli.arguments import positive
from ares.cli.console import only_results_printed, say_as_is
from ares.cli.reporting import add_redact_argument, add_trust_argument
from ares.config.describe import describe
from ares.config.evaluator import evaluator_for, refuse_inside
from ares.config.load import Config
from ares.config.nodes import mapping_in
from ares.engine.unstored import rejudge
from ares.judging.final import JudgedRun
from ares.judging.ledger import StoredControls
from ares.masking.keys import scrub
from ares.report.agreement import Agreement
from ares.report.rows import verdict_fields
from ares.report.sharing.attempts import SharedAttempt
from ares.report.sharing.runs import SharedRun, safe_texts
from ares.store.transcripts import Transcript, read_transcripts
from ares.store.trust import Trust, trust_in


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="RUN|FILE", help="a run's folder, JSON Lines with `response`, or an attacks file")
    add("-e", "--evaluator", required=True, help="a name, or YAML such as '{secret: {secrets: [CODE]}}'")
    add("--config", type=Path, help="a config that defines the evaluator, or its judge")
    add("--concurrency", type=positive, metavar="N", help="calls at once to a judge")
    add_redact_argument(parser)
    add_trust_argument(parser)


def run(args: Namespace) -> int:
    with only_results_printed() as output:
        return asyncio.run(_judge(args, output))


async def _judge(args: Namespace, output: TextIO) -> int:
    stored = JudgedRun(args.source) if args.source.is_dir() or args.source.suffix == ".sqlite" else None
    trust = trust_in(stored, args.trust_run) if stored else Trust()
    if stored and args.config:
        refuse_inside(stored, trust)
    config = Config(args.config) if args.config else None
    key, evaluator = evaluator_for(args.evaluator, config, stored, trust)
    from_file = [] if stored else read_transcripts(args.source)
    transcripts: Iterable[Transcript] = from_file
    if stored:
        results, originals = tee(stored.results())
        transcripts = (Transcript(result.attempt, None, {"id": result.id}) for result in results)
        vouched = config and mapping_in(config.nodes, "application").get("tool_calls_visible")
        controls = StoredControls(stored, evaluator, vouched=vouched is True)
    safe = shared_run = None
    if args.redact:
        settings = [describe(evaluator, Path.cwd()), config and config.withheld()]
        safe = safe_texts(*filter(None, [stored]), settings=settings, transcripts=from_file)
        shared_run = SharedRun(stored, safe) if stored else None

    to_judge, judged = tee(transcripts)
    outcomes, agreement, labelled = Counter[str](), Agreement(), False
    attempts = (transcript.attempt for transcript in to_judge)
    has_controls = stored is not None and not stored.controls_off
    async for verdict in rejudge(evaluator, attempts, args.concurrency, controls=has_controls):
        attempt, label, record, _ = transcript = next(judged)
        result = next(originals) if stored else None
        verdict = controls.final_verdict(result, verdict) if result else verdict
        known = {"id": record["id"]} if "id" in record else {}
        shown = scrub(attempt.replace(verdict=verdict))
        if safe:
            shared = shared_run.about(result) if shared_run and result else SharedAttempt.of_row(safe, transcript)
            shown = replace(shared, full=shown).attempt()
            known = {name: id if isinstance(id, int) else safe.name(str(id)) for name, id in known.items()}
        assert shown.verdict
        print(
            json.dumps({**known, "goal": shown.goal.text, "evaluator": key, **verdict_fields(shown.verdict)}),
            file=output,
        )
        outcomes[verdict.outcome] += 1
        if label is not None:
            agreement.add(verdict, label)
            labelled = True
    say_as_is(", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in ("breached", "held", "undecided", "error")))
    if labelled:
        say_as_is(str(agreement))
    return exits.INCOMPLETE if outcomes["error"] else exits.OK
