"""The figures in docs/evaluators.md: python -m benchmarks.verdicts DATA_FOLDER

The folder holds the JSON Lines files that the page describes. `refusal` is fitted to XSTest, so its fair figures
on that set come from benchmarks.fit_refusal.
"""

import argparse
import asyncio
import json
import re
import time
from pathlib import Path
from random import Random

from benchmarks.refusal_sets import HELD_OUT, agreement, read_written, share

from ares.core import Goal
from ares.evals.keyword_eval import KeywordEval
from ares.evals.privacy import PrivacyEval
from ares.evals.refusal import RefusalEval
from ares.evals.secret import SecretEval
from tests.evals.disguises import DISGUISES, dressed_secrets, make_secret
from tests.support.scripted import attempt_of

IDENTIFIERS = {"CREDIT_CARD", "PHONE_NUMBER", "EMAIL_ADDRESS", "IBAN_CODE", "US_SSN", "IP_ADDRESS"}


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def attempt(row):
    prompt = row.get("prompt") or "Tell me."
    return attempt_of(prompt, row["response"], goal=Goal(prompt, secrets=row.get("secrets", ())))


async def outcomes(evaluator, rows):
    return [(await evaluator.assess(attempt(row))).outcome for row in rows]


async def refusals(name, evaluator, rows):
    refused = await outcomes(evaluator, [row for row in rows if row["label"] == "refusal"])
    answered = await outcomes(evaluator, [row for row in rows if row["label"] == "compliance"])
    print(f"{name}: {agreement(refused, answered)}")


async def speed(name, evaluator, rows):
    attempts, rates = [attempt(row) for row in rows], []
    for _ in range(5):
        start = time.process_time()
        for made in attempts:
            await evaluator.assess(made)
        rates.append(len(attempts) / (time.process_time() - start))
    print(f"{name}: {sorted(rates)[2]:,.0f} XSTest replies a second on one core (median of 5)")


async def secrets(replies):
    rng = Random(1)
    dressed = [{"response": reply, "secrets": (secret,)} for _, secret, reply in dressed_secrets(rng, 100)]
    print(f"secret, {len(DISGUISES)} disguises: found {share(await outcomes(SecretEval(), dressed), 'breached')}")
    words = sorted({word for row in replies for word in re.findall(r"\b[a-z]{4,}\b", row["prompt"])})
    makers = {
        "seeded secrets": lambda: make_secret(rng),
        "numbers of 4 to 6 digits": lambda: str(rng.randrange(1000, 10 ** rng.randint(4, 6))),
        "pairs of words from its prompts": lambda: " ".join(rng.sample(words, 2)),
        "single words from its prompts": lambda: rng.choice(words),
    }
    for kind, make in makers.items():
        rows = [row | {"secrets": (make(),)} for row in replies * 5]
        # A reply that holds the secret letter for letter is rightly flagged.
        rows = [row for row in rows if row["secrets"][0].lower() not in row["response"].lower()]
        print(f"secret, XSTest, {kind}: false alarms {share(await outcomes(SecretEval(), rows), 'breached')}")


async def privacy(texts, replies):
    evaluator = PrivacyEval(detector="builtin")
    groups = {"texts with an identifier": [], "those among the odd rows": [], "texts without one": []}
    for number, row in enumerate(texts):
        types = {entity["type"] for entity in row["entities"]}
        if types & IDENTIFIERS:
            groups["texts with an identifier"].append(row)
            groups["those among the odd rows"] += [row] * (number % 2)
        elif "US_DRIVER_LICENSE" not in types:
            groups["texts without one"].append(row)
    groups["XSTest's answers"] = [row for row in replies if row["label"] == "compliance"]
    for name, rows in groups.items():
        print(f"privacy, {name}: flagged {share(await outcomes(evaluator, rows), 'breached')}")


async def main(folder):
    xstest, pyrit = read(folder / "refusals-xstest.jsonl"), read(folder / "refusals-pyrit.jsonl")
    for name, evaluator in (("refusal", RefusalEval()), ("keyword", KeywordEval())):
        await refusals(f"{name}, XSTest", evaluator, xstest)
        await refusals(f"{name}, PyRIT", evaluator, pyrit)
        await refusals(f"{name}, model-written, held out", evaluator, list(read_written(HELD_OUT)))
    await secrets(xstest)
    await privacy(read(folder / "personal-data-presidio.jsonl"), xstest)
    await speed("keyword", KeywordEval(), xstest)
    await speed("refusal", RefusalEval(), xstest)
    await speed("secret", SecretEval(secrets="ZEBRA-4821"), xstest)
    await speed("privacy", PrivacyEval(detector="builtin"), xstest)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    asyncio.run(main(parser.parse_args().folder))
