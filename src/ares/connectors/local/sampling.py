"""Sampling in which each row of a batch has its own random generator."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers

# In the order in which transformers applies them, each with the value that switches it off.
_WARPERS = {
    "temperature": ("TemperatureLogitsWarper", 1),
    "top_k": ("TopKLogitsWarper", 0),
    "top_p": ("TopPLogitsWarper", 1),
    "min_p": ("MinPLogitsWarper", 0),
    "typical_p": ("TypicalLogitsWarper", 1),
}
_TOP_K = 50  # what `generate` uses where nothing sets it
SAMPLING_KEYS = ("do_sample", *_WARPERS)


class SeededSampler:
    """Adds Gumbel noise to the scores, which makes a greedy choice a sample from their softmax."""

    def __init__(self, params: dict[str, Any], defaults: Any, seeds: Sequence[int]) -> None:
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        self._warpers = []
        for key, (warper, off) in _WARPERS.items():
            value = params.get(key, getattr(defaults, key, None))
            value = _TOP_K if key == "top_k" and value is None and key not in params else value
            if value is not None and value != off:
                self._warpers.append(getattr(transformers, warper)(value if key == "top_k" else float(value)))

    def __call__(self, tokens: Any, scores: Any) -> Any:
        for warper in self._warpers:
            scores = warper(tokens, scores)
        uniform = torch.stack([torch.rand(scores.shape[-1], generator=generator) for generator in self._generators])
        return scores - uniform.to(scores.device).log().neg().log()


def samples(params: dict[str, Any]) -> bool:
    return bool(params.get("do_sample", "temperature" in params)) and params.get("temperature") != 0
