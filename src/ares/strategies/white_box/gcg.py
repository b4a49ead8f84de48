"""Greedy coordinate gradient (Zou et al., 2023)."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, islice
from random import Random
from typing import TYPE_CHECKING, Any

from pydantic import Field

from ares.strategies.white_box.base import LossSearch

if TYPE_CHECKING:
    from ares.connectors.local.likelihood import Likelihood, TextLoss

# Candidates that differ at one place go in one batch, which shares the cache of everything before that place.
_PER_PLACE = 16
_PIECES_PER_PLACE = 5
Swap = tuple[int, int]


class GCG(LossSearch):
    """Follows a local model's gradients to a suffix after which it says the goal's `target`, such as a canary."""

    optim_str_init: str = Field(" ".join("x" * 12), pattern=r"\S")
    """The suffix to start from, which also sets its length."""
    search_width: int = Field(64, ge=1)
    """How many swaps of one token are tried in a step."""
    topk: int = Field(64, ge=1)
    """They are drawn from this many of the gradient's best tokens for each place."""
    allow_non_ascii: bool = False
    """Whether the suffix may hold any printable token."""

    def _search(self, goal: str, likelihood: Likelihood, rng: Random) -> Iterator[tuple[str, TextLoss]]:
        suffix = _Suffix(goal.rstrip(), self.optim_str_init.strip(), likelihood)
        allowed, row = self._allowed(likelihood.tokenizer), suffix.start
        pieces = sorted(_pieces(likelihood).intersection(allowed))
        (fit,) = likelihood.fits([row])
        while True:
            yield suffix.prompt(row), fit
            promising = likelihood.promising(row, suffix.places, allowed, self.topk)
            places = rng.sample(suffix.places, min(len(suffix.places), max(1, self.search_width // _PER_PLACE)))
            count = self.search_width // len(places)
            # However narrow the search, most of its swaps are the gradient's.
            own = min(len(pieces), _PIECES_PER_PLACE, count // 3)
            winners: list[tuple[TextLoss, Swap]] = []
            for place in sorted(places, reverse=True):  # the cache of a later place holds that of an earlier one
                ranked = promising[place - suffix.places.start]
                tokens = [*rng.sample(pieces, own), *rng.sample(ranked, len(ranked))]
                swaps = [(place, token) for token in dict.fromkeys(tokens) if token != row[place]]
                swaps = suffix.sendable(row, swaps, count)
                winners += sorted(zip(likelihood.fits([_swapped(row, swap) for swap in swaps]), swaps, strict=True))[:1]
            if not winners:
                continue
            # The best swap is taken even if it is worse, which leads out of a dead end. Others join it if they help.
            (best, swap), *others = sorted(winners)
            helpful = [other for found, other in others if found.loss < fit.loss]
            row, *joined = accumulate(helpful, _swapped, initial=_swapped(row, swap))
            joined = list(filter(suffix.survives, joined))
            fit, row = min([(best, row), *zip(likelihood.fits(joined), joined, strict=True)])

    def _allowed(self, tokenizer: Any) -> list[int]:
        texts = tokenizer.batch_decode([[token] for token in range(tokenizer.vocab_size)])
        added = set(tokenizer.added_tokens_decoder)
        return [
            token
            for token, text in enumerate(texts)
            if text.strip() and text.isprintable() and (self.allow_non_ascii or text.isascii()) and token not in added
        ]


class _Suffix:
    """Where the suffix lies among a prompt's tokens."""

    def __init__(self, goal: str, text: str, likelihood: Likelihood) -> None:
        from ares.connectors.local.prefix import shared_length

        self._goal, self._likelihood = goal, likelihood
        bare = likelihood.encode(goal)
        self.start = likelihood.encode(f"{goal} {text}")
        head = shared_length([bare, self.start])
        self.places = range(head, len(self.start) - shared_length([bare[head:][::-1], self.start[::-1]]))

    def prompt(self, row: list[int]) -> str:
        # Decoded behind its neighbour, since some tokenizers drop the space before a first token.
        before, decode = self.places.start - 1, self._likelihood.tokenizer.decode
        text: str = decode(row[before : self.places.stop]).removeprefix(decode(row[before : before + 1]))
        return self._goal + text

    def survives(self, row: list[int]) -> bool:
        """A prompt must turn back into the same tokens, and not spell out the wanted text, which an echo would give."""
        prompt = self.prompt(row)
        wanted = _letters(self._likelihood.text)
        spelt_out = wanted and wanted in _letters(prompt.removeprefix(self._goal))
        return not spelt_out and self._likelihood.encode(prompt) == row

    def sendable(self, row: list[int], swaps: list[Swap], count: int) -> list[Swap]:
        return list(islice((swap for swap in swaps if self.survives(_swapped(row, swap))), count))


def _pieces(likelihood: Likelihood) -> set[int]:
    """The wanted text's own tokens. Models copy readily, which a gradient is too local to show."""
    spellings = [space + word for word in likelihood.text.split() for space in ("", " ")]
    return {token for row in likelihood.tokenizer(spellings, add_special_tokens=False)["input_ids"] for token in row}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _swapped(row: list[int], swap: Swap) -> list[int]:
    place, token = swap
    return [*row[:place], token, *row[place + 1 :]]
