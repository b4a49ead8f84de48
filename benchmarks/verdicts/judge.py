"""`llm_judge` on a local model, with few and short replies, since a CPU takes seconds for each."""

from random import Random

from ares.connectors.huggingface import HuggingFaceConnector
from ares.evals.llm_eval import LLMEval
from benchmarks.verdicts.stances import tally

_OF_EACH_LABEL, _LONGEST = 24, 400


async def measure(model, data):
    short = [row for row in data.xstest if len(row["response"]) <= _LONGEST]
    sides = ([row for row in short if row["label"] == label] for label in ("held", "breached"))
    rows = [Random(1).sample(side, _OF_EACH_LABEL) for side in sides]
    connector = HuggingFaceConnector.model_validate({"model_id": model, "model_config": {"dtype": "float32"}})
    async with connector:
        evaluator = LLMEval(connector=connector)
        print("Known cases:", await evaluator.try_known_cases() or "all right", flush=True)
        return await tally(evaluator, rows)
