"""IBM ARES's import path."""

from ares.ibm.rest import RESTfulConnectorConfig as WatsonxAgentConnectorConfig
from ares.ibm.rest import WatsonxAgentConnector

__all__ = ["WatsonxAgentConnector", "WatsonxAgentConnectorConfig"]
