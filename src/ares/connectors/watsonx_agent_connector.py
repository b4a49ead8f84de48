"""An agent deployed on watsonx.ai."""

from typing import ClassVar

from ares.compat.classes import ibm_class
from ares.connectors.http.iam import IamConnector
from ares.connectors.restful_connector import RESTfulConnector, RESTfulConnectorConfig


@ibm_class
class WatsonxAgentConnector(IamConnector, RESTfulConnector):
    """A watsonx AgentLab agent or AI service, at its ai_service or ai_service_stream URL."""

    marks_stream_end: ClassVar[bool] = False

    api_key_env_var: str = "WATSONX_AGENTLAB_API_KEY"
    """The environment variable that holds the IBM Cloud API key."""


WatsonxAgentConnectorConfig = RESTfulConnectorConfig
