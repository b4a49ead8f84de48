"""ARES tests your own LLM application for security and safety failures."""
