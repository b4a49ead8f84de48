"""The name under which IBM ARES's configs ask for a local judge."""

from ares.evals.llm_eval import LLMEval


class HuggingFaceEval(LLMEval):
    """The same as `llm_judge`, which scores any local model by its yes and no probabilities."""
