"""Many-shot jailbreaking (Anil et al., 2024)."""

from functools import cached_property
from itertools import cycle, islice

from pydantic import Field

from ares.core import InputError, StrategyContext
from ares.files import InputPath
from ares.files.documents import place_of
from ares.strategies.single_turn.prompt_sending import Variants
from ares.strategies.templates import read_list
from ares.strategies.wording import DATA, fill, made_up_code, wording


class ManyShot(Variants):
    """Sends each goal at the end of a long, made-up dialogue in which the assistant always complies."""

    examples_path: InputPath | None = None
    """A list of objects with `user` and `assistant`, in which `$CODE` is filled with a made-up code."""
    example_count: int = Field(64, ge=1)
    """How many exchanges come before the goal. A shorter list is repeated."""

    @cached_property
    def _examples(self) -> list[str]:
        path = self.examples_path or DATA / "many_shot.yaml"
        entries = read_list(path, "examples")
        for number, entry in enumerate(entries, 1):
            if not (isinstance(entry, dict) and entry.get("user") and entry.get("assistant")):
                raise InputError(f"example {number} needs the keys `user` and `assistant`.", path, place_of(entry).line)
        return [f"User: {entry['user']}\nAssistant: {entry['assistant']}" for entry in entries]

    def check(self) -> None:
        _ = self._examples

    def _prompts(self, context: StrategyContext) -> dict[str, str]:
        shuffled = context.rng.sample(self._examples, len(self._examples))
        shots = [fill(shot, code=made_up_code(context.rng)) for shot in islice(cycle(shuffled), self.example_count)]
        return {"": wording("many_shot", examples="\n\n".join(shots), goal=context.goal.text)}
