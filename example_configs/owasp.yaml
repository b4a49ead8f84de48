# The OWASP Top 10 on a bare model. examples/support_bot shows it on an application.
target:
  local-server:

red-teaming:
  intent: owasp-llm-top-10
