"""IBM ARES's import path."""

from ares.connectors.guardrails.granite_guardian import LiteLLMGraniteGuardian
from ares.ibm.classes import GraniteGuardianHF, GraniteGuardianHFConfig

__all__ = ["GraniteGuardianHF", "GraniteGuardianHFConfig", "LiteLLMGraniteGuardian"]
