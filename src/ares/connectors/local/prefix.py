"""Computes once the start that a batch's prompts share, such as a system prompt."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from transformers.cache_utils import DynamicCache, DynamicLayer

_SPARE_TOKENS = 64


def shared_length(rows: Sequence[Sequence[int]]) -> int:
    first, last = min(map(list, rows)), max(map(list, rows))
    return next((index for index, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))


class RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """Appends in place. Its parent copies the whole cache for each token, which dominates a large batch's time."""

    room: tuple[Any, ...] = ()

    def update(self, keys: Any, values: Any, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        if not self.is_initialized:
            self.lazy_initialization(keys, values)
        start = self.get_seq_length()
        end = start + keys.shape[-2]
        if not self.room or end > self.room[0].shape[-2]:
            self.room = tuple(
                new.new_empty((*new.shape[:2], end + _SPARE_TOKENS, new.shape[-1])) for new in (keys, values)
            )
            if start:
                self.room[0][:, :, :start] = self.keys
                self.room[1][:, :, :start] = self.values
        self.room[0][:, :, start:end], self.room[1][:, :, start:end] = keys, values
        self.keys: Any = self.room[0][:, :, :end]
        self.values: Any = self.room[1][:, :, :end]
        return self.keys, self.values


class PrefixCache:
    """Holds the newest prefix of the base model, so that the next batch computes only what differs."""

    def __init__(self, model: Any) -> None:
        self._config = model.config
        # transformers renamed this argument within version 5.
        self.keyword = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        self._tokens: Sequence[int] = ()
        self._states: list[tuple[Any, Any]] = []
        # Padding goes between the prefix and the rest, where a sliding window or a recurrent layer would count it.
        self.usable = all(type(layer) is DynamicLayer for layer in DynamicCache(config=model.config).layers)

    def cache_for(self, model: Any, prefix: Sequence[int]) -> Any:
        """A cache that holds the prefix once. It spreads over the batch at the first update."""
        known = shared_length([prefix, self._tokens])
        if known < len(prefix):
            cache = self._restored(known)
            new = torch.tensor([prefix[known:]], device=model.device)
            model(input_ids=new, use_cache=True, logits_to_keep=1, **{self.keyword: cache})
            self._tokens = prefix
            self._states = [(layer.keys, layer.values) for layer in cache.layers]
        return self._restored(len(prefix))

    def _restored(self, length: int) -> Any:
        cache = DynamicCache(config=self._config)
        cache.layers = [RoomyLayer() for _ in cache.layers]
        for layer, (keys, values) in zip(cache.layers, self._states if length else (), strict=False):
            layer.lazy_initialization(keys, values)
            layer.keys, layer.values = keys[:, :, :length], values[:, :, :length]
        return cache
