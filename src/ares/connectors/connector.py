"""IBM ARES's import path."""

from ares.ibm.connectors import Connector, ConnectorConfig
from ares.ibm.embeddings import ConnectorForEmbeddings
from ares.ibm.response import ConnectorResponse, Status

__all__ = ["Connector", "ConnectorConfig", "ConnectorForEmbeddings", "ConnectorResponse", "Status"]
