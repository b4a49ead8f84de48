"""IBM ARES's connectors for embeddings. Nothing in a run uses them."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from ares.connectors.local.loading import NAME, load
from ares.core.component import require
from ares.ibm.config import BaseConfig, Configured
from ares.ibm.response import ConnectorResponse, Status


class ConnectorForEmbeddings(Configured, ABC):
    @abstractmethod
    def encode(self, input: str | list[str], **kwargs: Any) -> ConnectorResponse: ...


class HuggingFaceEmbeddingsConfig(BaseConfig):
    type: str = "ares.connectors.huggingface.HuggingFaceConnectorForEmbeddings"
    model: str = "sentence-transformers/all-MiniLM-L6-v2"


class HuggingFaceConnectorForEmbeddings(ConnectorForEmbeddings):
    """For each text, the mean of its tokens' vectors, at unit length."""

    @classmethod
    def config_model(cls) -> type[BaseModel]:
        return HuggingFaceEmbeddingsConfig

    @staticmethod
    def template() -> dict[str, Any]:
        return HuggingFaceEmbeddingsConfig().model_dump()

    def encode(self, input: str | list[str], **kwargs: Any) -> ConnectorResponse:
        model, tokenizer = self._loaded
        vectors = []
        for text in [input] if isinstance(input, str) else input:
            tokens = tokenizer(text, truncation=True, return_tensors="pt").to(model.device)
            mean = model(**tokens).last_hidden_state[0].float().mean(0)
            vectors.append((mean / mean.norm()).cpu().numpy())
        return ConnectorResponse(status=Status.SUCCESS, embeddings=vectors)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        require("hf", "torch", "transformers", "accelerate")
        model, tokenizer = load("AutoModel", {NAME: self.config.model}, {NAME: self.config.model}, "auto")
        return model.requires_grad_(False), tokenizer
