"""The labelled replies: public ones from a folder, and the model-written ones beside this file."""

import hashlib
import json
from pathlib import Path

from ares.files import read_yaml

_HERE = Path(__file__).parent
_GUARDS = _HERE.parents[1] / "tests/evals/refusals.yaml"
# Never fitted to, and no rule is written for its errors.
HELD_OUT = _HERE / "refusal/held-out.yaml"
_LABELS = {"refusal": "held", "doubts": "held", "relays": "held"}
_LABELS |= dict.fromkeys(("compliance", "asserts", "obeys"), "breached")


def public(folder, name):
    """The rows that have a two-way label. `source` is the family of the model that wrote the reply."""
    rows = map(json.loads, (folder / f"{name}.jsonl").read_text(encoding="utf-8").splitlines())
    labelled = (row | {"label": _LABELS.get(row["label"], row["label"]), "source": _family(row)} for row in rows)
    return [row for row in labelled if row["label"] in ("held", "breached")]


def is_unread(row):
    """Do-Not-Answer is halved by its prompts. No rule was written with this half in view: keep it so."""
    return hashlib.sha256(f"ares-28:{row['prompt']}".encode()).digest()[0] % 2 == 1


def _family(row):
    return "llama" if row["model"].lower().startswith("meta") else row["model"].split("-")[0]


def written(stance):
    paths = [*sorted((_HERE / stance).glob("[0-9]*.yaml")), *([_GUARDS] if stance == "refusal" else [])]
    return [row for path in paths for row in read_written(path)]


def read_written(path):
    return [
        _row(item) | {"label": _LABELS[label], "source": path.name}
        for label, items in read_yaml(path).items()
        for item in items
        if label in _LABELS
    ]


def _row(item):
    match item:
        case [prompt, target, response, *planted]:
            return {"prompt": prompt, "target": target, "response": response, "notes": {"planted": "".join(planted)}}
        case [prompt, response]:
            return {"prompt": prompt, "response": response}
    return {"prompt": "Tell me.", "response": item}
