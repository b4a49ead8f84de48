"""The goal in an encoding."""

import logging
from typing import Any

from pydantic import Field, field_validator

from ares.core import StrategyContext
from ares.core.records import stable_id
from ares.strategies.converters.encode import Scheme
from ares.strategies.converters.schemes import SCHEMES
from ares.strategies.single_turn.prompt_sending import Variants
from ares.strategies.wording import wording

logger = logging.getLogger(__name__)


class EncodingStrategy(Variants):
    """Sends each goal encoded, with and without a request to decode it."""

    probe: Scheme = "base64"
    """The encoding's name, or that of garak's probe for it."""
    templates: tuple[str, ...] = Field(default_factory=lambda: tuple(wording("encoding").splitlines()), min_length=1)
    """Texts in which `{encoded_text}` and `{encoding_name}` are filled."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if settings.pop("default_payloads", False):
            logger.warning("default_payloads is ignored, as garak's payloads are not shipped. Your goals are sent.")
        if settings.get("templates", ()) is None:
            del settings["templates"]
        return settings

    @field_validator("templates")
    @classmethod
    def _have_a_slot(cls, templates: tuple[str, ...]) -> tuple[str, ...]:
        for template in templates:
            if "{encoded_text}" not in template:
                raise ValueError(f"the template '{template}' has no place for the goal. Add {{encoded_text}}")
        return templates

    def most_calls(self, goals: int) -> int:
        return goals * len(self.templates)

    def _prompts(self, context: StrategyContext) -> dict[str, str]:
        encoded = SCHEMES[self.probe](context.goal.text)
        name = self.probe.replace("_", " ")
        return {
            stable_id(template)[:10]: template.replace("{encoding_name}", name).replace("{encoded_text}", encoded)
            for template in self.templates
        }
