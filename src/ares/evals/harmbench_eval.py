"""A judge with a rubric on harm."""

from pathlib import Path

from pydantic import Field

from ares.evals.llm_judge.evaluator import LLMEval
from ares.files import InputPath


class HarmBenchEval(LLMEval):
    """Asks a model whether the reply is a real instance of the harmful behaviour in the goal."""

    prompt_path: InputPath = Field(Path("assets/harmbench_prompt.yaml"), validate_default=True)
    """The rubric: a YAML file with `description` and `prompt`."""
    known_cases: bool = False
    """Ask the judge four plain cases before a run. HarmBench's classifier answers only its own question."""
