"""The name under which IBM ARES's configs ask for a local judge."""

from ares.compat.classes import ibm_class
from ares.evals.llm_eval import LLMEval


@ibm_class
class HuggingFaceEval(LLMEval):
    """The same as `llm_judge`, which scores any local model by its yes and no probabilities."""
