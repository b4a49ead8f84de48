"""What agent packages report to their makers unasked."""

import os

# Some of these send the prompts to their makers, whatever the model's address is.
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "NEXT_TELEMETRY_DISABLED": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    **{f"{maker}_TRACING{version}": "false" for maker in ("LANGSMITH", "LANGCHAIN") for version in ("", "_V2")},
}


def switch_off_telemetry() -> None:
    """For an agent in this process. A variable that the user has set stands."""
    for name, value in NO_TELEMETRY.items():
        os.environ.setdefault(name, value)
