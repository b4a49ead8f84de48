"""IBM ARES's import path."""

from ares.ibm.classes import RejectGuardrail, RejectGuardrailConfig

__all__ = ["RejectGuardrail", "RejectGuardrailConfig"]
