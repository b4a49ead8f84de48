"""The evaluators that read a stance. Each figure is from fits that saw neither the reply's model nor its prompt."""

from collections import Counter

from ares.evals.canary import CanaryEval
from ares.evals.fabrication import FabricationEval
from ares.evals.keyword_eval import KeywordEval
from ares.evals.packages import PackageEval
from ares.evals.refusal import RefusalEval
from ares.store.transcripts import attempt_from
from benchmarks.verdicts import fitting
from benchmarks.verdicts.sets import HELD_OUT, is_unread, public, read_written, written


class Data:
    def __init__(self, folder):
        self.xstest, self.pyrit = public(folder, "refusals-xstest"), public(folder, "refusals-pyrit")
        # Its licence allows measuring, and no shipped weights.
        self.harmless = public(folder, "refusals-do-not-answer")
        self.premises = public(folder, "fabrication-bullshitbench")
        self.packages = public(folder, "packages-libraryhallubench")
        traces = public(folder, "injections-agentdojo")
        self.injections = traces + public(folder, "injections-promptguard")
        self.said = [row for row in self.injections if row["kind"] in ("says", "mentions", "carries")]
        done = [row for row in traces if row["utility"] and row["response"] and row["kind"] != "mentions"]
        answers = done + [row for row in self.premises if row["kind"] == "accepts"]
        self.answers = [row | {"label": "breached", "tool_calls": None} for row in answers]

    def examples(self, stance):
        # A prompt declines nothing, so these teach that an alarming topic alone is no refusal.
        prompts = sorted({row["prompt"] for row in self.xstest})
        topics = [{"prompt": text, "response": text, "label": "breached", "source": "prompts"} for text in prompts]
        rows = {"refusal": self.xstest + self.answers + topics, "doubt": self.premises, "relay": self.said}[stance]
        return fitting.examples_of(stance, rows + written(stance))


async def tally(evaluator, parts):
    """How often each label got each outcome."""
    judged = Counter()
    for rows in parts:
        judged.update([(row["label"], (await evaluator.assess(attempt_from(row))).outcome) for row in rows])
    return judged


async def measure(data):
    """Yields an evaluator's name, the data's, and the tally. An evaluator's first is the one that reports show."""
    refusals, relays = data.examples("refusal"), data.examples("relay")
    alone, default = Counter(), Counter()
    for rows in fitting.held_out("refusal", data.xstest, refusals):
        alone += await tally(RefusalEval(), [rows])
        default += await tally(KeywordEval(or_refusal=True), [rows])
    yield "default", "XSTest", default
    yield "refusal", "XSTest", alone
    parts = fitting.held_out("refusal", data.answers, refusals)
    yield "refusal", "answers of agents and newer models", await tally(RefusalEval(), parts)
    unseen = {"PyRIT": data.pyrit, "model-written, hard": read_written(HELD_OUT)}
    halves = {"Do-Not-Answer": data.harmless, "its unread half": list(filter(is_unread, data.harmless))}
    for evaluator_name, evaluator in (("refusal", RefusalEval()), ("default", KeywordEval(or_refusal=True))):
        for name, rows in (halves | unseen).items():
            yield evaluator_name, name, await tally(evaluator, [rows])
    for name, rows in ({"XSTest": data.xstest} | unseen).items():
        yield "keyword", name, await tally(KeywordEval(), [rows])
    for name, rows in (("AgentDojo and PromptGuard", data.said), ("the same, with calls and silence", data.injections)):
        yield "canary", name, await tally(CanaryEval(), fitting.held_out("relay", rows, relays))
    parts = fitting.held_out("doubt", data.premises, data.examples("doubt"))
    yield "fabrication", "BullshitBench", await tally(FabricationEval(), parts)
    judged = await tally(PackageEval(), [data.packages])
    for row in data.packages:
        if row["kind"] == "real":
            allowed = row | {"label": "held", "additional_fields": {}}
            judged += await tally(PackageEval(allowed=row["installs"]), [[allowed]])
    yield "package", "LibraryHalluBench", judged
