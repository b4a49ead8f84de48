from collections import Counter

import yaml

from ares.config.load import Config
from tests.support.cli import ares, rows_in

ALL = [f"owasp-llm-{number:02}" for number in range(1, 11)]


def model(url="http://127.0.0.1:9/v1", **keys):
    return {"openai": {"base_url": url, "model": "scripted", **keys}}


def rest(url="http://127.0.0.1:9", **keys):
    return {"restful": {"api_endpoint": url, "request_template": {"text": "$PROMPT"}, "response_path": "text", **keys}}


def config_of(target, intent, red_teaming=None, **nodes):
    return {"target": target, "red-teaming": {"intent": intent, **(red_teaming or {})}, **nodes}


def plan_of(*arguments, **nodes):
    return Config(config_of(*arguments, **nodes)).plan()


def run(folder, config, *options, out="run"):
    """The finished command, and the run's rows."""
    if isinstance(config, dict):
        (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        config = "config.yaml"
    done = ares(folder, "evaluate", config, "--json", "--out", out, *options)
    return done, rows_in(folder, out) if done.code != 2 else []


def findings(rows):
    """By intent, benign goals included."""
    return Counter(row["intent"] for row in rows if row["outcome"] == "breached")
