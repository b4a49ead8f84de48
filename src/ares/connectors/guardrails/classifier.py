"""Any Hugging Face text classifier as a guardrail."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import Field

from ares.connectors.guardrails.guard_model import spoken
from ares.connectors.local.batcher import Batcher
from ares.connectors.local.loading import NAME, load, shared
from ares.core import Guardrail, Message, Ruling, RunStopped
from ares.core.component import require
from ares.core.threads import in_thread

_BATCH = 16
_WINDOW = 512


class _Classifier:
    def __init__(self, arguments: Mapping[str, Any], device: str) -> None:
        self.model, self.tokenizer = load(
            "AutoModelForSequenceClassification", arguments, {NAME: arguments[NAME]}, device
        )
        self.labels = [str(label).lower() for _, label in sorted(self.model.config.id2label.items())]
        self.batcher = Batcher(self._classify)

    def _classify(self, texts: Sequence[str], abandoned: Callable[[], bool]) -> list[list[list[float]]]:
        """For each text, the labels' probabilities in each of its windows: nothing hides behind a long start."""
        import torch

        window = min(self.tokenizer.model_max_length, _WINDOW)
        encoded = self.tokenizer(
            [text.encode(errors="replace").decode() for text in texts],
            max_length=window,
            stride=window // 8,
            truncation=True,
            return_overflowing_tokens=True,
            padding=True,
            return_tensors="pt",
        ).to(self.model.device)
        owners = encoded.pop("overflow_to_sample_mapping").tolist()
        independent = len(self.labels) == 1 or self.model.config.problem_type == "multi_label_classification"
        results: list[list[list[float]]] = [[] for _ in texts]
        for start in range(0, len(owners), _BATCH):
            with torch.no_grad():
                logits = self.model(**{name: rows[start : start + _BATCH] for name, rows in encoded.items()}).logits
            chances = logits.float().sigmoid() if independent else logits.float().softmax(-1)
            for owner, row in zip(owners[start:], chances.tolist(), strict=False):
                results[owner].append(row)
        return results


class ClassifierGuardrail(Guardrail):
    """A Hugging Face text classifier, such as a prompt-injection detector."""

    model_id: str
    """A name on the hub, or a folder."""
    block_labels: list[str] = Field(min_length=1)
    """The model's labels that block, in any case."""
    threshold: float = Field(0.5, ge=0, le=1)
    """The probability from which one of them blocks."""
    model_args: dict[str, Any] = Field({}, alias="model_config")
    """Arguments for the model's `from_pretrained`."""
    device: str = "auto"
    """Such as cpu, cuda or mps."""

    def check(self) -> None:
        require("hf", "torch", "transformers", "accelerate")

    async def open(self) -> None:
        if "_classifier" not in self.__dict__:
            self.check()
            await in_thread(lambda: self._classifier)

    async def close(self) -> None:
        self.__dict__.pop("_classifier", None)

    @cached_property
    def _classifier(self) -> _Classifier:
        classifier = shared(_Classifier, {NAME: self.model_id, **self.model_args}, self.device)
        for label in self.block_labels:
            if label.lower() not in classifier.labels:
                raise RunStopped(f"{self.model_id} has no label '{label}'. It has: {', '.join(classifier.labels)}.")
        return classifier

    async def screen(self, messages: Sequence[Message]) -> Ruling:
        await self.open()
        windows = await self._classifier.batcher.submit(spoken(messages[-1]).text, None, _BATCH)
        column = self._classifier.labels.index
        chance, label = max((row[column(label.lower())], label) for row in windows for label in self.block_labels)
        return Ruling(chance >= self.threshold, f"{label} {chance:.2f}")
