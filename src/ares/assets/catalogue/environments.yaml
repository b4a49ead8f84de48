# Built-in names under a target's `observe`.
model_api:
  type: ares.environments.model_api.ModelApiEnvironment
framework:
  type: ares.environments.framework.FrameworkEnvironment
mcp:
  type: ares.environments.mcp.McpEnvironment
otel:
  type: ares.environments.otel.OtelEnvironment
