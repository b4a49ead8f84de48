"""Each connector talks to one kind of endpoint."""

from ares.compat.exports import on_demand

__getattr__ = on_demand(
    __name__,
    Connector="connector",
    GraniteGuardianHF="guardrails.granite_guardian_hf",
    HuggingFaceConnector="huggingface",
    RESTfulConnector="restful_connector",
    RejectGuardrail="guardrails.reject",
    ShieldGemmaHF="guardrails.shield_gemma_hf",
    WatsonxAgentConnector="watsonx_agent_connector",
    WatsonxConnector="watsonx_connector",
    WatsonxRESTConnector="watsonx_rest_connector",
)
