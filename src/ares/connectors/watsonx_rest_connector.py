"""IBM ARES's import path. Its documentation and its code spell the class differently."""

from ares.ibm.rest import RESTfulConnectorConfig as WatsonxRESTConnectorConfig
from ares.ibm.rest import WatsonxRESTConnector
from ares.ibm.rest import WatsonxRESTConnector as WatsonxRestConnector

__all__ = ["WatsonxRESTConnector", "WatsonxRESTConnectorConfig", "WatsonxRestConnector"]
