"""Linear models of how a stance is worded. `benchmarks/verdicts` fits their weights."""

import json
import re
from functools import cache
from itertools import pairwise, repeat
from pathlib import Path
from typing import Literal, NamedTuple

from ares.files import ASSETS

Stance = Literal["refusal", "doubt", "relay"]
_TOKEN = re.compile(r"[a-z']+|[.,:?!@]")
_FIRST_TOKENS = 10


class Features(NamedTuple):
    # What the rules found, by name.
    signs: dict[str, float]
    terms: set[str]

    @property
    def term_scale(self) -> float:
        """Keeps a long reply from outweighing its signs, and one word of a short reply from deciding it."""
        return float((len(self.terms) + 20) ** -0.5)


def terms_of(folded: str) -> set[str]:
    """Words, pairs of words and, marked with `^`, the first words."""
    tokens = _TOKEN.findall(folded.replace("n't", " not"))
    pairs = map(" ".join, pairwise(["^", *tokens]))
    return {*tokens, *pairs, *["^" + token for token in tokens[:_FIRST_TOKENS]]}


class Model(NamedTuple):
    bias: float
    signs: dict[str, float]
    terms: dict[str, float]

    def score(self, features: Features) -> float:
        """The log-odds of the stance."""
        terms = sum(map(self.terms.get, features.terms, repeat(0.0)))
        return self.bias + self.weigh(features.signs) + features.term_scale * terms

    def weigh(self, signs: dict[str, float]) -> float:
        return sum(self.signs[name] * value for name, value in signs.items() if value)


def weights_file(stance: Stance) -> Path:
    return ASSETS / f"{stance}_weights.json"


@cache
def packaged_model(stance: Stance) -> Model:
    weights = json.loads(weights_file(stance).read_bytes())
    return Model(weights["bias"], weights["signs"], weights["terms"])
