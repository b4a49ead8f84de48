"""How often the evaluators are wrong, and the fitting of their models."""
