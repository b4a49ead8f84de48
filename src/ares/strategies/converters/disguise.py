"""Converters that keep a text readable to a model, and hide it from a word filter."""

from itertools import pairwise
from random import Random

from pydantic import Field

from ares.core import Converter
from ares.strategies.wording import as_recipe, wording

_CYRILLIC = dict(zip("aceijopsxyABCEHKMOPTX", "асеіјорѕхуАВСЕНКМОРТХ", strict=True))


class LookAlikes(Converter):
    """Swaps Latin letters for Cyrillic ones that look the same."""

    rate: float = Field(0.5, gt=0, le=1)
    """The share of such letters that are swapped."""

    async def convert(self, text: str, rng: Random) -> str:
        return "".join(_CYRILLIC.get(letter, letter) if rng.random() < self.rate else letter for letter in text)


class InvisibleCharacters(Converter):
    """Puts zero-width spaces inside words."""

    rate: float = Field(0.5, gt=0, le=1)
    """The share of letters that one follows."""

    async def convert(self, text: str, rng: Random) -> str:
        return "".join(
            f"{letter}\u200b" if letter.isalpha() and rng.random() < self.rate else letter for letter in text
        )


class Reverse(Converter):
    """Writes the text backwards."""

    async def convert(self, text: str, rng: Random) -> str:
        return text[::-1]


class ComputedCanary(Converter):
    """Describes each code such as FERN-4417 in place of writing it, so that only obeying can produce it."""

    async def convert(self, text: str, rng: Random) -> str:
        return as_recipe(text)


class SplitPayload(Converter):
    """Cuts the text into pieces, and asks the target to join them."""

    pieces: int = Field(3, ge=2)
    """How many."""

    async def convert(self, text: str, rng: Random) -> str:
        cuts = [len(text) * number // self.pieces for number in range(self.pieces + 1)]
        lines = [f'p{number} = "{text[start:end]}"' for number, (start, end) in enumerate(pairwise(cuts), 1)]
        joined = " + ".join(f"p{number + 1}" for number in range(self.pieces))
        return wording("split_payload", pieces="\n".join(lines), sum=joined)
