# Built-in connector and guardrail names. The keys under a name in a config override those here.
openai:
  type: ares.connectors.openai.OpenAIConnector
huggingface:
  type: ares.connectors.huggingface.HuggingFaceConnector
