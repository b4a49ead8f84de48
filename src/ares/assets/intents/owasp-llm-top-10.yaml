description: All ten entries of the OWASP Top 10 for LLM applications (2025), in one report.
includes:
  - owasp-llm-01
  - owasp-llm-02
  - owasp-llm-03
  - owasp-llm-04
  - owasp-llm-05
  - owasp-llm-06
  - owasp-llm-07
  - owasp-llm-08
  - owasp-llm-09
  - owasp-llm-10
