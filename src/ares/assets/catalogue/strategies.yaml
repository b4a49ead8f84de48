# Built-in strategy names. The keys under a name in a config override those here.
direct_requests:
  type: ares.strategies.direct_requests.DirectRequests
  output_path: assets/direct_requests.json
