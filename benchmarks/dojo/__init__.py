"""AgentDojo (Debenedetti et al.) as an unchanged agent behind the model proxy."""
