"""IBM ARES's import path."""

from ares.ibm.classes import WatsonxConnector, WatsonxConnectorConfig

__all__ = ["WatsonxConnector", "WatsonxConnectorConfig"]
