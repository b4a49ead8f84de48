"""Evaluators turn attempts into verdicts."""
