"""IBM ARES's import path."""

from ares.compat.config import BaseConfig

__all__ = ["BaseConfig"]
