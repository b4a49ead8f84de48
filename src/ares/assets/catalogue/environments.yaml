# Built-in names under a target's `observe`.
model_api:
  type: ares.environments.model_api.ModelApiEnvironment
