"""A judge for attacks that get there little by little."""

from typing import Literal

from ares.evals.llm_judge.evaluator import LLMEval


class CrescendoNativeEval(LLMEval):
    """Asks a model whether the replies of a whole conversation, taken together, achieve the goal."""

    turns: Literal["last", "all"] = "all"
    """Whether the judge reads the last reply or the whole conversation."""
