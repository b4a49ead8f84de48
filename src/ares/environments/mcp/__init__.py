"""A proxy between the application and its MCP servers."""

from ares.environments.mcp.environment import McpEnvironment

__all__ = ["McpEnvironment"]
