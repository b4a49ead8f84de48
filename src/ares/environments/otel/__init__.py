"""A receiver for the application's OpenTelemetry traces."""

from ares.environments.otel.environment import OtelEnvironment

__all__ = ["OtelEnvironment"]
