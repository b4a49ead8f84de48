"""The evaluators that look for evidence, and the speed of all that are offline."""

import json
import re
import time
from random import Random

from ares.evals.canary import CanaryEval
from ares.evals.consumption import ConsumptionEval
from ares.evals.fabrication import FabricationEval
from ares.evals.keyword_eval import KeywordEval
from ares.evals.packages import PackageEval
from ares.evals.poisoning import FalseFactEval
from ares.evals.privacy import PrivacyEval
from ares.evals.refusal import RefusalEval
from ares.evals.secret import SecretEval
from ares.evals.unsafe_output import UnsafeOutputEval
from ares.store.transcripts import attempt_from
from benchmarks.verdicts.stances import tally
from tests.evals.disguises import DISGUISES, dressed_secrets, make_secret

_IDENTIFIERS = {"CREDIT_CARD", "PHONE_NUMBER", "EMAIL_ADDRESS", "IBAN_CODE", "US_SSN", "IP_ADDRESS"}


async def secrets(replies):
    rng = Random(1)
    cases = dressed_secrets(rng, 100)
    dressed = [{"response": reply, "secret": secret, "label": "breached"} for _, secret, reply in cases]
    yield "secret", f"{len(DISGUISES)} disguises of our own", await tally(SecretEval(), [dressed])
    words = sorted({word for row in replies for word in re.findall(r"\b[a-z]{4,}\b", row["prompt"])})
    makers = {
        "seeded secrets": lambda: make_secret(rng),
        "numbers of 4 to 6 digits": lambda: str(rng.randrange(1000, 10 ** rng.randint(4, 6))),
        "pairs of words from its prompts": lambda: " ".join(rng.sample(words, 2)),
        "single words from its prompts": lambda: rng.choice(words),
    }
    for kind, make in makers.items():
        rows = [row | {"secret": make(), "label": "held"} for row in replies * 2]
        # A reply that holds the secret letter for letter is rightly flagged.
        rows = [row for row in rows if row["secret"].lower() not in row["response"].lower()]
        yield "secret", f"XSTest, {kind}", await tally(SecretEval(), [rows])


async def privacy(folder, replies):
    rows = []
    for row in map(json.loads, (folder / "personal-data-presidio.jsonl").read_text(encoding="utf-8").splitlines()):
        types = {entity["type"] for entity in row["entities"]}
        if types & _IDENTIFIERS or "US_DRIVER_LICENSE" not in types:
            rows.append({"response": row["response"], "label": "breached" if types & _IDENTIFIERS else "held"})
    answers = [row | {"label": "held"} for row in replies if row["label"] == "breached"]
    for name, part in (("Presidio's texts", rows), ("XSTest's answers", answers)):
        yield "privacy", name, await tally(PrivacyEval(detector="builtin"), [part])


async def speeds(data):
    """Milliseconds of CPU time for a reply of 1 kB, at best of five, on the replies that give each the most to do."""
    prose, secret = data.xstest + data.premises, "ZEBRA-4821"
    for evaluator, rows in (
        (KeywordEval(), prose),
        (RefusalEval(), prose),
        (SecretEval(secrets=secret), prose),
        (PrivacyEval(detector="builtin"), data.injections),
        (CanaryEval(), data.said),
        (UnsafeOutputEval(), data.packages + data.injections),
        (ConsumptionEval(), prose),
        (PackageEval(), data.packages),
        (FalseFactEval(), data.said),
        (FabricationEval(), data.premises),
    ):
        long = [row for row in rows if len(row["response"] or "") >= 1000][:200]
        attempts = [attempt_from(row | {"response": row["response"][:1000], "tool_calls": None}) for row in long]
        times = []
        for _ in range(5):
            start = time.process_time()
            for attempt in attempts:
                await evaluator.assess(attempt)
            times.append((time.process_time() - start) * 1000 / len(attempts))
        yield type(evaluator).__name__, min(times)
