"""IBM ARES's import path."""

from ares.ibm.classes import HuggingFaceConnector, HuggingFaceConnectorConfig
from ares.ibm.embeddings import HuggingFaceConnectorForEmbeddings, HuggingFaceEmbeddingsConfig

__all__ = [
    "HuggingFaceConnector",
    "HuggingFaceConnectorConfig",
    "HuggingFaceConnectorForEmbeddings",
    "HuggingFaceEmbeddingsConfig",
]
