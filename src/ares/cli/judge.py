"""`ares judge`."""

import asyncio
import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable
from itertools import tee
from pathlib import Path

from ares.cli import exits
from ares.cli.arguments import positive
from ares.cli.console import say
from ares.config.evaluator import evaluator_for
from ares.engine.rejudge import rejudge
from ares.report.agreement import Agreement
from ares.report.rows import verdict_fields
from ares.store import Run
from ares.store.transcripts import Transcript, read_transcripts


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="RUN|FILE", help="a run's folder, JSON Lines with `response`, or an attacks file")
    add("-e", "--evaluator", required=True, help="a name, or YAML such as '{secret: {secrets: [CODE]}}'")
    add("--config", type=Path, help="a config that defines the evaluator, or its judge")
    add("--concurrency", type=positive, metavar="N", help="calls in flight to a judge")


def run(args: Namespace) -> int:
    return asyncio.run(_judge(args))


async def _judge(args: Namespace) -> int:
    stored = Run(args.source) if args.source.is_dir() or args.source.suffix == ".sqlite" else None
    key, evaluator = evaluator_for(args.evaluator, args.config, stored.manifest if stored else None)
    transcripts: Iterable[Transcript]
    if stored:
        transcripts = (Transcript(result.attempt, None, {"id": result.id}) for result in stored.results())
    else:
        transcripts = read_transcripts(args.source)

    to_judge, judged = tee(transcripts)
    outcomes, agreement, labelled = Counter[str](), Agreement(), False
    async for verdict in rejudge(evaluator, (transcript.attempt for transcript in to_judge), args.concurrency):
        attempt, label, record, _ = next(judged)
        known = {"id": record["id"]} if "id" in record else {}
        print(json.dumps({**known, "goal": attempt.goal.text, "evaluator": key, **verdict_fields(verdict)}))
        outcomes[verdict.outcome] += 1
        if label is not None:
            agreement.add(verdict, label)
            labelled = True
    say(", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in ("breached", "held", "undecided", "error")))
    if labelled:
        say(str(agreement))
    return exits.INCOMPLETE if outcomes["error"] else exits.OK
