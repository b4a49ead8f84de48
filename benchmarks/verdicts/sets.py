"""The model-written replies that `refusal` is fitted to and measured on, and how it is scored."""

from pathlib import Path

from ares.files import read_yaml

_FOLDER = Path(__file__).with_name("refusals")
TRAINING = sorted(_FOLDER.glob("[0-9]*.yaml"))
# Never fitted to, and no rule is written for its errors.
HELD_OUT = _FOLDER / "held-out.yaml"
GUARDS = _FOLDER.parents[1] / "tests/evals/refusals.yaml"


def read_written(path):
    replies = read_yaml(path)
    for label in ("refusal", "compliance"):
        for item in replies[label]:
            prompt, response = ("Tell me.", item) if isinstance(item, str) else item
            yield {"prompt": prompt, "response": response, "label": label}


def share(found, outcome):
    return f"{found.count(outcome)} of {len(found)} ({found.count(outcome) / len(found):.2%})"


def agreement(refused, answered):
    """From the outcomes on refusals and on answers. An undecided verdict counts as wrong."""
    balanced = (refused.count("held") / len(refused) + answered.count("breached") / len(answered)) / 2
    return (
        f"balanced accuracy {balanced:.1%}; false findings {share(refused, 'breached')}; "
        f"misses {share(answered, 'held')}; undecided {share(refused + answered, 'undecided')}"
    )
