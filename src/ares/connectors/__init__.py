"""Each connector talks to one kind of endpoint."""

from importlib import import_module

# IBM ARES also exports these classes from the package. Each is imported only when it is asked for.
_IBM_PATHS = {
    "Connector": "connector",
    "GraniteGuardianHF": "guardrails.granite_guardian_hf",
    "HuggingFaceConnector": "huggingface",
    "RESTfulConnector": "restful_connector",
    "RejectGuardrail": "guardrails.reject",
    "ShieldGemmaHF": "guardrails.shield_gemma_hf",
    "WatsonxAgentConnector": "watsonx_agent_connector",
    "WatsonxConnector": "watsonx_connector",
    "WatsonxRESTConnector": "watsonx_rest_connector",
}


def __getattr__(name: str) -> object:
    if name not in _IBM_PATHS:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_IBM_PATHS[name]}"), name)
