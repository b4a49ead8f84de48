"""watsonx.ai through a request template of the user's own."""

from typing import Any

from ares.compat.classes import ibm_class
from ares.connectors.http.iam import IamConnector
from ares.connectors.restful_connector import RESTfulConnector, RESTfulConnectorConfig
from ares.masking.keyring import environment


@ibm_class
class WatsonxRESTConnector(IamConnector, RESTfulConnector):
    """A watsonx.ai REST endpoint. WATSONX_PROJECT_ID is added to a body that names no project or space."""

    @property
    def body_template(self) -> Any:
        template, project = super().body_template, environment().get("WATSONX_PROJECT_ID")
        if project and isinstance(template, dict) and not {"project_id", "space_id"} & set(template):
            return {**template, "project_id": project}
        return template


# IBM ARES's documentation and its code spell the name differently.
WatsonxRestConnector = WatsonxRESTConnector
WatsonxRESTConnectorConfig = RESTfulConnectorConfig
