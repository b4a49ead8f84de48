"""IBM ARES's import path."""

from ares.ibm.classes import GuardedConnector, GuardedConnectorConfig

__all__ = ["GuardedConnector", "GuardedConnectorConfig"]
