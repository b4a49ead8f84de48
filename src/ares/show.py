"""IBM ARES's import path."""

from ares.ibm.utils import ColorCodes, print_config

__all__ = ["ColorCodes", "print_config"]
