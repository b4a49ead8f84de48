"""The forms of `ares evaluate` that do not call the target."""

import json
from typing import Any

import yaml

from ares.cli import exits
from ares.cli.console import say
from ares.config.describe import manifest_of
from ares.config.plan import Plan
from ares.core.text import printable
from ares.engine.options import Options
from ares.engine.preview import steps_of, write_prompts
from ares.engine.run import problems_of


def resolved_config(plan: Plan) -> str:
    return yaml.safe_dump(manifest_of(plan).resolved(), sort_keys=False, allow_unicode=True)


async def dry_run(plan: Plan, options: Options, *, as_json: bool) -> int:
    for problem in problems_of(plan):
        if problem.file and problem not in plan.missing:  # a bad file, not something that this machine lacks
            raise problem
        say(f"warning: {problem}")
    steps = await steps_of(plan, options)
    calls = None if any(step.target_calls is None for step in steps) else sum(step.target_calls or 0 for step in steps)
    if as_json:
        untested = [untested.as_json() for untested in plan.untested]
        shown: dict[str, Any] = {"targets": list(plan.targets), "plan": [step._asdict() for step in steps]}
        print(json.dumps({**shown, "calls": calls, "not_tested": untested}))
        return exits.OK
    lines = [f"Target: {', '.join(plan.targets)}"]
    for step in steps:
        size = "goals not fetched" if step.goals is None else f"{step.goals:,} goals, at most {step.target_calls} calls"
        lines.append(f"{step.intent}: {step.strategy}, judged by {', '.join(step.evaluators)}: {size}")
        lines += [f"  {step.depends_on}"] if step.depends_on else []
    lines += [f"Not tested: {untested.name}. {untested.reason}" for untested in plan.untested]
    total = "An unknown number of" if calls is None else f"At most {calls}"
    helpers = ", and those to attackers and judges" if any(step.helpers for step in steps) else ""
    before = "retries, controls and the judges' known cases" if helpers else "retries and controls"
    print(printable("\n".join([*lines, f"{total} calls to the target{helpers}, before {before}. Nothing was sent."])))
    return exits.OK


async def generate_only(plan: Plan, options: Options) -> int:
    for path in await write_prompts(plan, options):
        print(path)
    return exits.OK
