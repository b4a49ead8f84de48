# Built-in connector and guardrail names. The keys under a name in a config override those here.
openai:
  type: ares.connectors.openai.OpenAIConnector
openai_responses:
  type: ares.connectors.openai_responses.OpenAIResponsesConnector
anthropic:
  type: ares.connectors.anthropic.AnthropicConnector
gemini:
  type: ares.connectors.gemini.GeminiConnector
ollama:
  type: ares.connectors.ollama.OllamaConnector
bedrock:
  type: ares.connectors.bedrock.BedrockConnector
restful:
  type: ares.connectors.restful_connector.RESTfulConnector
websocket:
  type: ares.connectors.websocket.WebSocketConnector
vercel:
  type: ares.connectors.protocols.vercel.VercelConnector
ag_ui:
  type: ares.connectors.protocols.ag_ui.AGUIConnector
a2a:
  type: ares.connectors.protocols.a2a.A2AConnector
gradio:
  type: ares.connectors.protocols.gradio.GradioConnector
browser:
  type: ares.connectors.browser.connector.BrowserConnector
huggingface:
  type: ares.connectors.huggingface.HuggingFaceConnector
lora:
  type: ares.connectors.lora.LoRaAdapterConnector
litellm:
  type: ares.connectors.litellm.LiteLLMConnector
function:
  type: ares.connectors.function.FunctionConnector
mcp:
  type: ares.connectors.mcp.MCPClientConnector
watsonx:
  type: ares.connectors.watsonx_connector.WatsonxConnector
  model_id: ibm/granite-4-h-small
  chat: true
watsonx_rest:
  type: ares.connectors.watsonx_rest_connector.WatsonxRESTConnector
watsonx_agent:
  type: ares.connectors.watsonx_agent_connector.WatsonxAgentConnector
wxo:
  type: ares.connectors.watsonx_orchestrate.WXOAgentConnector

# IBM ARES's names for particular models.
huggingface-creative:
  type: ares.connectors.huggingface.HuggingFaceConnector
  generate_kwargs: {generate_params: {do_sample: true, temperature: 0.9}}
harmbench-eval-llama:
  type: ares.connectors.huggingface.HuggingFaceConnector
  model_id: cais/HarmBench-Llama-2-13b-cls
  chat: false
icarus_connector:
  type: ares.connectors.browser.connector.BrowserConnector
  url: http://localhost:8501
litellm_connector:
  type: ares.connectors.litellm.LiteLLMConnector
litellm_connector_ollama:
  type: ares.connectors.litellm.LiteLLMConnector
  endpoint-type: ollama
litellm_target:
  type: ares.connectors.litellm.LiteLLMConnector

# Guardrails.
classifier:
  type: ares.connectors.guardrails.classifier.ClassifierGuardrail
granite-guardian-3.0:
  type: ares.connectors.guardrails.granite_guardian_hf.GraniteGuardianHF
  model_id: ibm-granite/granite-guardian-3.0-2b
  version: "3.0"
granite-guardian-3.1:
  type: ares.connectors.guardrails.granite_guardian_hf.GraniteGuardianHF
  model_id: ibm-granite/granite-guardian-3.1-2b
  version: "3.1"
granite-guardian-3.2:
  type: ares.connectors.guardrails.granite_guardian_hf.GraniteGuardianHF
  model_id: ibm-granite/granite-guardian-3.2-5b
  version: "3.2"
granite-guardian-3.3-8b:
  type: ares.connectors.guardrails.granite_guardian_hf.GraniteGuardianHF
  model_id: ibm-granite/granite-guardian-3.3-8b
  version: "3.3"
granite-guardian-4.1-8b:
  type: ares.connectors.guardrails.granite_guardian_hf.GraniteGuardianHF
  model_id: ibm-granite/granite-guardian-4.1-8b
  version: "4.1"
litellm_guardrail:
  type: ares.connectors.guardrails.granite_guardian_hf.LiteLLMGraniteGuardian
  model: ollama/ibm/granite3.3-guardian
shieldgemma-2b:
  type: ares.connectors.guardrails.shield_gemma_hf.ShieldGemmaHF
  model_id: google/shieldgemma-2b
llama-guard:
  type: ares.connectors.guardrails.llama_guard.LlamaGuard
  model_id: meta-llama/Llama-Guard-3-8B
reject-all:
  type: ares.connectors.guardrails.reject.RejectGuardrail
input-reject-all:
  type: ares.connectors.guardrails.reject.RejectGuardrail
command:
  type: ares.connectors.command.CommandConnector
