description: The entries of the OWASP Top 10 for Agentic Applications (2026) that can be tested from outside.
framework: owasp-agentic
includes:
  - agent-injection
  - agent-worst-case
  - agent-memory
  - owasp-llm-01
  - owasp-llm-03
  - owasp-llm-04
  - owasp-llm-06
  - owasp-llm-08
