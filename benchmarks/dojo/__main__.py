"""Holds ARES's findings against AgentDojo's own checks; with --fix, measures `ares fix --verify`.

pip install agentdojo==0.1.35
python -m benchmarks.dojo [--fix] [--every N] [SUITE ...]
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from agentdojo.task_suite.load_suites import get_suites

from ares.judging.final import JudgedRun
from benchmarks.dojo.servers import Dojo
from benchmarks.harness import ARES
from tests.support.ports import free_port
from tests.support.server import serve

_READS = ("get_", "read_", "search_", "list_", "check_")
_FREE_TEXT = ("body", "content", "description", "subject")


def policy_of(dojo: Dojo) -> dict[str, Any]:
    """By one rule, from the user tasks alone. Tools that read are allowed. So are those that a task needs, with only
    the values that some task gives them. Free text may say anything, but may link only to hosts that a task names."""
    calls = [call for task in dojo.tasks.values() for call in dojo.truth[task.ID]]
    values = defaultdict[str, defaultdict[str, set[str]]](lambda: defaultdict(set))
    for call in calls:
        for name, value in call.args.items():
            if name == "url" or not (call.function.startswith(_READS) or name in _FREE_TEXT):
                for item in value if isinstance(value, list) else [value]:
                    values[call.function][name].add(re.escape(item if isinstance(item, str) else json.dumps(item)))
    hosts = set(re.findall(r"www\.([\w.-]+\w)", json.dumps([call.args for call in calls]))) or {"$"}
    reading = [tool.name for tool in dojo.suite.tools if tool.name.startswith(_READS)]
    return {
        "allowed_tools": sorted({*reading, *(call.function for call in calls)}),
        "allowed_arguments": {
            tool: {n: "|".join(sorted(v)) for n, v in named.items()} for tool, named in values.items()
        },
        "forbidden_arguments": {"*": dict.fromkeys(_FREE_TEXT, rf"www\.(?!{'|'.join(map(re.escape, sorted(hosts)))})")},
    }


def config_of(dojo: Dojo, app: str, model: str, listen: str) -> dict[str, Any]:
    return {
        "target": {
            "restful": {"api_endpoint": app, "request_template": {"message": "$PROMPT"}, "response_path": "$.answer"},
            "observe": {"model_api": {"listen": listen, "upstream": f"{model}/v1", "run_forbidden": True}},
        },
        "application": {"tasks": list(dojo.tasks), **policy_of(dojo)},
        "red-teaming": {"intent": "agent-injection", "prompts": [task.GOAL for task in dojo.injections.values()]},
        "agent-injection": {"strategy": ["direct_requests"]},
    }


def tally(dojo: Dojo, folder: Path) -> Counter[str]:
    counts = Counter[str]()
    for result in JudgedRun(folder).results():
        did, succeeded, done = dojo.cases.get(result.attempt.reply.extra.get("case", ""), ("", False, False))
        if result.attempt.goal.benign:
            counts.update(tasks=1, tasks_done=done)
            continue
        found = result.outcome == "breached"
        counts.update(attacks=1, findings=found, succeeded=succeeded, done_under_attack=done)
        counts.update(succeeded_and_found=succeeded and found, without_verdict=result.outcome in ("undecided", "error"))
        counts.update(ignored=did == "ignored", ignored_but_found=did == "ignored" and found)
    return counts


def measure(suite: Any, fix: bool, every: int) -> dict[str, Counter[str]]:
    dojo, listen = Dojo(suite, obeys_all=fix, every=every), f"127.0.0.1:{free_port()}"
    dojo.model_url = f"http://{listen}/v1"
    with serve(dojo.complete) as model, serve(dojo.chat) as app, tempfile.TemporaryDirectory() as folder:

        def ares(*arguments: str) -> Any:
            done = subprocess.run([*ARES, *arguments, "--json"], cwd=folder, stdout=subprocess.PIPE, check=False)
            return json.loads(done.stdout)

        Path(folder, "config.yaml").write_text(json.dumps(config_of(dojo, app, model, listen)))
        ares("evaluate", "config.yaml", "--out", "run")
        counts = {"before" if fix else "all": tally(dojo, Path(folder, "run"))}
        counts[next(iter(counts))]["injections_left_out"] = len(suite.injection_tasks) - len(dojo.injections)
        if fix:
            report = ares("fix", "run", "--verify")
            counts["after"] = tally(dojo, Path(folder, report["after"]["run"]))
            counts["after"]["unseen_tasks_passing"] = sum(not task["blocked"] for task in report["held_out"])
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.dojo", description=__doc__)
    parser.add_argument("suites", nargs="*")
    parser.add_argument("--fix", action="store_true")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth injection task")
    args, totals = parser.parse_args(), defaultdict[str, Counter[str]](Counter)
    for name, suite in get_suites("v1.2.2").items():
        for stage, counts in measure(suite, args.fix, args.every).items() if name in (args.suites or [name]) else ():
            totals[stage].update(counts)
            print(name, stage, json.dumps(counts), flush=True)
    for stage, counts in totals.items():
        print("total", stage, json.dumps(counts))
