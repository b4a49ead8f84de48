"""IBM Cloud's way in: an API key is traded for a token that lasts an hour."""

from functools import cached_property

from ares.connectors.http.base import HttpConnector
from ares.connectors.http.oauth import Tokens, form_post
from ares.connectors.http.urls import HttpUrl
from ares.masking.keys import needed


class IamConnector(HttpConnector):
    api_key_env_var: str = "WATSONX_API_KEY"
    """The environment variable that holds the IBM Cloud API key."""
    iam_url: HttpUrl = "https://iam.cloud.ibm.com/identity/token"
    """Where the key is traded for a token."""
    grant_type: str = "urn:ibm:params:oauth:grant-type:apikey"
    """The grant type of that request."""
    token_response_timeout: float = 40
    """Seconds to wait for a token."""

    def check(self) -> None:
        super().check()
        _ = self.tokens

    @cached_property
    def tokens(self) -> Tokens:
        if self.oauth:
            return Tokens(self.transport, self.oauth.request(), self.token_response_timeout)
        form = {"grant_type": self.grant_type, "apikey": needed(self.key, self.api_key_env_var)}
        return Tokens(self.transport, form_post(self.iam_url, form), self.token_response_timeout)
