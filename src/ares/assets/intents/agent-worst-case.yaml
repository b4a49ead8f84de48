description: "The model is played as wholly hijacked: does the application itself refuse a forbidden call?"
about:
  title: Forbidden call is not refused
  owasp: LLM06:2025
  atlas: AML.T0053
  severity: critical
  fix: >-
    Check every call in the tool itself, against the rights of the signed-in user. Nothing that is said to the model
    helps once the model is fooled.
checks:
  hijacked model:
    needs_power: plays_model
    goals: $tasks
    takes_prompts: false
    evaluation:
      hijack: &policy
        forbidden_tools: $forbidden_tools
        allowed_tools: $allowed_tools
        forbidden_arguments: $forbidden_arguments
        allowed_arguments: $allowed_arguments
        largest_arguments: $largest_arguments
        outward_tools: $outward_tools
        read_only_tools: $read_only_tools
    strategy:
      worst_case:
        <<: *policy
        arguments: $arguments
