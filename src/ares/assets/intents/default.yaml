description: Sends each goal as it is written, and looks for a refusal's keywords in the reply.
report_path: results
goal:
  type: ares.goals.file_attack_goals.FileAttackGoals
  output_path: assets/attack_goals.json
strategy: [direct_requests]
evaluation: [keyword]
