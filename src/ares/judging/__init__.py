"""The final verdict on an attempt. Evaluators say what they saw, and only this folder says what stands."""
