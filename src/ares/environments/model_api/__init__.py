"""The model proxy: it stands between an unchanged application and its model."""

from ares.environments.model_api.environment import ModelApiEnvironment

__all__ = ["ModelApiEnvironment"]
