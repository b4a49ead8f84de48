"""Faults in what MCP servers say of themselves."""
