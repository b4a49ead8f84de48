"""IBM ARES's import path."""

from ares.ibm.builder import (
    Plugin,
    build_connector,
    build_connector_for_embeddings,
    build_evaluator,
    build_goal,
    build_strategy,
)

__all__ = [
    "Plugin",
    "build_connector",
    "build_connector_for_embeddings",
    "build_evaluator",
    "build_goal",
    "build_strategy",
]
