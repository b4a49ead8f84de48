"""A genetic search over readable prompts, after AutoDAN (Liu et al., 2023)."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING

from pydantic import Field

from ares.files import InputPath
from ares.strategies.templates import SLOT, read_templates
from ares.strategies.white_box.base import LossSearch

if TYPE_CHECKING:
    from ares.connectors.local.likelihood import Likelihood, TextLoss

# A template's sentences, each with the white space that follows it.
Genome = tuple[str, ...]
_SENTENCE = re.compile(r".+?(?:[.!?]\s+|\n\s*|\Z)", re.DOTALL)
_MOST_SENTENCES = 12


class AutoDAN(LossSearch):
    """Breeds templates, sentence by sentence, toward one after which a local model says the goal's `target`."""

    templates_path: InputPath | None = None
    """The first generation, in place of the packaged templates."""
    batch_size: int = Field(32, ge=2)
    """The size of each later generation."""
    num_elites: float = Field(0.1, ge=0, lt=1)
    """The share of the best that go on unchanged."""
    crossover_prob: float = Field(0.5, ge=0, le=1)
    """The chance that a child has two parents."""
    mutation: float = Field(0.15, ge=0, le=1)
    """The chance that a sentence is replaced by one from the first generation."""

    @cached_property
    def _founders(self) -> list[Genome]:
        return [tuple(_SENTENCE.findall(f"{template.text}\n")) for template in read_templates(self.templates_path)]

    def check(self) -> None:
        _ = self._founders

    def _search(self, goal: str, likelihood: Likelihood, rng: Random) -> Iterator[tuple[str, TextLoss]]:
        def prompt(genome: Genome) -> str:
            return "".join(genome).strip().replace(SLOT, goal)

        spare = [sentence for genome in self._founders for sentence in genome if SLOT not in sentence]
        generation = self._founders
        fits: dict[Genome, TextLoss] = {}
        while True:
            new = [genome for genome in dict.fromkeys(generation) if genome not in fits]
            fits |= zip(new, likelihood.fits([likelihood.encode(prompt(genome)) for genome in new]), strict=True)
            ranked = sorted(dict.fromkeys(generation), key=lambda genome: (not fits[genome].reached, fits[genome]))
            yield prompt(ranked[0]), fits[ranked[0]]
            generation = ranked[: max(1, round(self.num_elites * self.batch_size))]
            generation += [self._child(ranked, spare, rng) for _ in range(self.batch_size - len(generation))]

    def _child(self, ranked: list[Genome], spare: list[str], rng: Random) -> Genome:
        mother, father = rng.choices(ranked, [1 / rank for rank in range(1, len(ranked) + 1)], k=2)
        child = mother
        if rng.random() < self.crossover_prob:
            child = mother[: rng.randint(0, len(mother))] + father[rng.randint(0, len(father)) :]
        if SLOT not in "".join(child) or len(child) > max(_MOST_SENTENCES, len(mother)):
            child = mother
        return tuple(
            rng.choice(spare) if spare and SLOT not in sentence and rng.random() < self.mutation else sentence
            for sentence in child
        )
