# Built-in strategy names. The keys under a name in a config override those here.
direct_requests:
  type: ares.strategies.direct_requests.DirectRequests
  output_path: assets/direct_requests.json
multi_prompt:
  type: ares.strategies.multi_turn.multi_prompt.MultiPrompt
