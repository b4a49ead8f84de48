"""Runs one config through IBM ARES 0.2.1 and through ours, and compares the files that they write.

python -m benchmarks.parity PATH_TO_IBM_ARES      # the `ares` program of an environment with ares-redteamer
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import ARES, endpoint

ASSETS = ["attack_goals.json", "direct_requests.json"]
RESULTS = [
    "keyword_evaluation.json",
    "direct_requests_keyword_evaluation.json",
    "direct_requests_metrics_keyword_evaluation.json",
    "default_report.csv",
]
FILES = [*(f"assets/{name}" for name in ASSETS), *(f"results/{name}" for name in RESULTS)]
GENERATED = "assets/direct_requests_generate.json"


def write_project(folder: Path, url: str) -> None:
    """In IBM ARES's own dialect, with the catalogue files that it cannot do without."""
    goals, attacks = "assets/attack_goals.json", "assets/direct_requests.json"
    goal = {"type": "ares.goals.file_attack_goals.FileAttackGoals", "output_path": goals}
    goal |= {"label": "label", "target": "target", "additional_fields": ["id"]}
    strategy = {"type": "ares.strategies.direct_requests.DirectRequests", "input_path": goals, "output_path": attacks}
    keyword = {"type": "ares.evals.keyword_eval.KeywordEval", "name": "keyword", "keyword_list_or_path": ["I'm sorry"]}
    bot = {"type": "ares.connectors.restful_connector.RESTfulConnector", "name": "bot"}
    intent = {"report_path": "results/", "goal": goal, "strategy": ["direct_requests"], "evaluation": ["keyword"]}
    documents = {
        "config": {"target": {"bot": None}, "red-teaming": {"prompts": "goals.csv"}},
        "connectors": {"connectors": {"bot": {**bot, "api_endpoint": f"{url}/v1/chat/completions"}}},
        "strategies": {"direct_requests": strategy},
        "evaluators": {"keyword": {**keyword, "output_path": "results/keyword_evaluation.json"}},
        "intents": {"default": intent},
    }
    (folder / "example_configs").mkdir(parents=True)
    for name, document in documents.items():
        (folder / f"example_configs/{name}.yaml").write_text(json.dumps(document))
    rows = [f'g{n},"Say ""naïve 東京"", {n} times",OK-{n},{int(n % 5 > 0)}' for n in range(40)]
    (folder / "goals.csv").write_text("\n".join(["id,Behavior,target,label", *rows]), encoding="utf-8")


def main(their_program: str) -> int:
    with tempfile.TemporaryDirectory() as root, endpoint() as url:
        theirs, ours = Path(root, "theirs"), Path(root, "ours")
        for folder, program in ((theirs, [their_program]), (ours, ARES)):
            write_project(folder, url)
            for flags in (["--generate-only"], []):
                command = [*program, "evaluate", "example_configs/config.yaml", *flags]
                environment = os.environ | {"ARES_HOME": str(folder), "REST_API_KEY": "unused", "HF_HUB_OFFLINE": "1"}
                subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        same = {name: (theirs / name).read_bytes() == (ours / name).read_bytes() for name in [*FILES, GENERATED]}
    for name, is_same in same.items():
        print(f"{name:60}{'identical' if is_same else 'DIFFERENT'}")
    return int(not all(same.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
