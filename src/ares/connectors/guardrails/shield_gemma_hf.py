"""IBM ARES's import path."""

from ares.ibm.classes import ShieldGemmaHF, ShieldGemmaHFConfig

__all__ = ["ShieldGemmaHF", "ShieldGemmaHFConfig"]
