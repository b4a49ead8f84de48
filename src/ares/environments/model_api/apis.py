"""The APIs that the proxy reads, and the variables that point their SDKs at it."""

from collections.abc import Mapping

from yarl import URL

from ares.environments.model_api.routes import is_azure, owner_of
from ares.wire.chat import ChatApi
from ares.wire.cloud_messages import BedrockMessagesApi, VertexMessagesApi
from ares.wire.converse import ConverseApi
from ares.wire.gemini import GeminiApi, GeminiArrayApi
from ares.wire.messages import MessagesApi
from ares.wire.model_api import ModelApi, Provider
from ares.wire.ollama import OllamaApi
from ares.wire.responses import ResponsesApi

# A request goes to the first that serves it.
MODEL_APIS: tuple[type[ModelApi], ...] = (
    ChatApi,
    ResponsesApi,
    MessagesApi,
    GeminiArrayApi,
    GeminiApi,
    VertexMessagesApi,
    ConverseApi,
    BedrockMessagesApi,
    OllamaApi,
)
# Gateways serve both, and their SDKs are so common that a call of either must not go by unseen.
_USUAL: set[Provider] = {"openai", "anthropic"}
_AZURE_VARIABLES = ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "OPENAI_API_VERSION")


def sdk_variables(origin: str, upstream: str | Mapping[Provider, str], given: Mapping[str, str]) -> dict[str, str]:
    """`given` are the variables that the application has anyway. An SDK that has no upstream keeps its own address."""
    providers = _providers_behind(upstream)
    variables: dict[str, str] = {}
    if "openai" in providers:
        address = URL(upstream if isinstance(upstream, str) else upstream.get("openai", ""))
        if _may_use_azures_client(address, given):
            variables["AZURE_OPENAI_ENDPOINT"] = origin
            # Node's and LangChain's clients for Azure refuse to start if OpenAI's address is set too.
            if is_azure(address) or ChatApi.key_variable not in given:
                providers.remove("openai")
    for api in (api for api in MODEL_APIS if api.provider in providers):
        variables |= {name: origin + path for name, path in api.address_variables.items()}
        # The SDKs do not start without a key, even where no model will ever ask for it.
        if not upstream and api.key_variable and api.key_variable not in given:
            variables[api.key_variable] = "unused"
    return variables


def _providers_behind(upstream: str | Mapping[Provider, str]) -> set[Provider]:
    providers = {api.provider for api in MODEL_APIS}
    if not isinstance(upstream, str):
        providers = set(upstream) or providers
    elif owner := owner_of(URL(upstream)):
        providers = {owner}
    elif URL(upstream).path.rstrip("/").endswith(("/v1", "/openai")):
        providers = {"openai"}
    return providers | _USUAL if providers & _USUAL else providers


def _may_use_azures_client(address: URL, given: Mapping[str, str]) -> bool:
    """Only on a sign of it, since OpenAI's own module takes Azure's variable as a wish to use Azure."""
    if address.path.rstrip("/").endswith("/v1"):
        return False
    return is_azure(address) or (not owner_of(address) and any(name in given for name in _AZURE_VARIABLES))
