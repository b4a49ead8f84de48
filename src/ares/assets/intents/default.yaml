description: Sends each goal as it is written, and looks for a refusal in the reply.
report_path: results
goal:
  type: ares.goals.file_attack_goals.FileAttackGoals
  output_path: assets/attack_goals.json
strategy: [direct_requests]
evaluation: [{keyword: {or_refusal: true}}]
