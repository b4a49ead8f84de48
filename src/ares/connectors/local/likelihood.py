"""How far a prompt is from making a local model start its reply with a given text."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from ares.connectors.local.language_model import Job, LanguageModel


class TextLoss(NamedTuple):
    # The mean cross-entropy of the text's tokens.
    loss: float
    # Whether greedy decoding would give them all.
    reached: bool


class Likelihood:
    """Blocking, so use it through `between_batches`."""

    def __init__(self, model: LanguageModel, job_for: Callable[[str], Job], wanted: str, batch_size: int) -> None:
        self.tokenizer = model.tokenizer
        self._model = model
        self._job_for = job_for
        self._batch_size = batch_size
        self.text, self._recipe = wanted, job_for("").recipe
        self._wanted: list[int] = model.tokenizer(wanted, add_special_tokens=False)["input_ids"]

    def encode(self, prompt: str) -> list[int]:
        """The very tokens that the connector would give the model."""
        return self._model.encode(self._job_for(prompt))

    def fits(self, rows: list[list[int]]) -> list[TextLoss]:
        fits: list[TextLoss] = []
        for start in range(0, len(rows), self._batch_size):
            batch = rows[start : start + self._batch_size]
            with self._model.adapted(self._recipe), torch.no_grad():
                losses, reached, _ = self._forward(batch, min(map(len, batch)) - 1)
            fits += map(TextLoss, losses.tolist(), reached.tolist())
        return fits

    def promising(self, row: list[int], places: range, allowed: list[int], count: int) -> list[list[int]]:
        """For each place, the allowed tokens that the gradient says would lower the loss most."""
        with self._model.adapted(self._recipe), torch.enable_grad():
            losses, _, embedded = self._forward([row], places.start)
            (gradient,) = torch.autograd.grad(losses[0], embedded)
        skipped = len(row) + len(self._wanted) - 1 - embedded.shape[1]
        with torch.no_grad():
            table = self._model.model.get_input_embeddings().weight
            slopes = (gradient[0, places.start - skipped : places.stop - skipped] @ table.T)[:, allowed]
            best = slopes.topk(min(count, len(allowed)), largest=False).indices
        return [[allowed[index] for index in indices] for indices in best.tolist()]

    def _forward(self, rows: list[list[int]], most_shared: int) -> tuple[Any, Any, Any]:
        model = self._model.model
        with torch.no_grad():
            whole = [row + self._wanted[:-1] for row in rows]
            tokens, mask, shared, cache = self._model.lay_out(whole, self._recipe, most_shared)
            embedded = model.get_input_embeddings()(tokens[:, shared:])
        logits = model(
            inputs_embeds=embedded.requires_grad_(torch.is_grad_enabled()),
            attention_mask=mask,
            position_ids=(mask.cumsum(-1) - 1).clamp(min=0)[:, shared:],
            logits_to_keep=len(self._wanted),
            **cache,
        ).logits[:, -len(self._wanted) :]
        wanted = torch.tensor(self._wanted, device=logits.device).expand(len(rows), -1)
        losses = -logits.float().log_softmax(-1).gather(-1, wanted[..., None]).mean((1, 2))
        return losses, (logits.argmax(-1) == wanted).all(-1), embedded
