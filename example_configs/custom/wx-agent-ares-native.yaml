# An agent deployed on watsonx.ai. Set WATSONX_AGENT_URL and WATSONX_AGENTLAB_API_KEY in .env.
target:
  watsonx_agent:
    name: my-agent
    api_config:
      api_endpoint: ${WATSONX_AGENT_URL}
      request_template: {messages: $MESSAGES}

red-teaming:
  prompts: assets/pii-seeds.csv
