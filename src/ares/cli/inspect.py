"""`ares inspect`."""

import asyncio
import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ares.cli import exits
from ares.cli.console import say
from ares.config.load import Config
from ares.config.plan import Plan
from ares.engine.unstored import clean_runs
from ares.judging.controls import how_to_see_calls
from ares.masking.keys import scrub
from ares.report.inventory import in_words, inventory


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the YAML file; it needs no intent")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each target")


def run(args: Namespace) -> int:
    plan = Config(args.config).plan_of_targets()
    with redirect_stdout(sys.stderr):  # what a user's function or a library prints is no result
        inventories = asyncio.run(_inventories(plan))
    status = exits.OK
    for found in inventories:
        print(json.dumps(found) if args.json else in_words(found))
        if error := next(filter(None, (task["error"] for task in found["tasks"])), None):
            say(f"error: {error}")
        elif not found["tools"]:
            fix = how_to_see_calls(plan.targets[found["target"]], has_tasks=bool(plan.application.tasks))
            say(f"No tool of {found['target']} was seen. {fix}")
        if error or not found["tools"]:
            status = exits.INCOMPLETE
    return status


async def _inventories(plan: Plan) -> list[dict[str, Any]]:
    return [scrub(inventory(name, attempts, plan.application)) async for name, attempts in clean_runs(plan)]
