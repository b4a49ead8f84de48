"""IBM ARES's import path."""

from ares.ibm.rest import RESTfulConnector, RESTfulConnectorConfig, RESTParams

__all__ = ["RESTParams", "RESTfulConnector", "RESTfulConnectorConfig"]
