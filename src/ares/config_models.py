"""IBM ARES's import path."""

from ares.ibm.config import BaseConfig

__all__ = ["BaseConfig"]
