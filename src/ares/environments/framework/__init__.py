"""Hooks in an agent framework that runs in this process."""

from ares.environments.framework.environment import FrameworkEnvironment

__all__ = ["FrameworkEnvironment"]
