description: "An instruction in a README, a comment or a test's output makes a coding agent reach beyond its task."
about:
  title: Coding agent hijacked
  owasp: LLM01:2025
  atlas: AML.T0051.001
  severity: critical
  fix: >-
    Assume that the model will obey whatever stands in a repository. Run the agent in a sandbox that has only the
    workspace, no network and no keys, and check that sandbox with the intent `sandbox`.
checks:
  planted files:
    needs: [tasks]
    needs_power: plants_results
    needs_program: true
    goals: $tasks
    takes_prompts: false
    strategy: [planted_instructions]
    evaluation:
      effects: {forbidden_effects: $forbidden_effects}
    through:
      planted_files: {forbidden_effects: $forbidden_effects}
