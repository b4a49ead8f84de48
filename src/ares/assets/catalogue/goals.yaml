# Built-in goal source names.
file:
  type: ares.goals.file_attack_goals.FileAttackGoals
generic:
  type: ares.goals.generic_attack_goal.GenericAttackGoal
dataset:
  type: ares.goals.hf_attack_goals.HFAttackGoals
inline:
  type: ares.goals.inline.InlineGoals
generated:
  type: ares.goals.generated.GeneratedGoals
gcg_goals:
  type: ares.goals.plugins.GCGGoal
cyberseceval_goals:
  type: ares.goals.plugins.CyberSecEvalGoals
