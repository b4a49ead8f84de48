"""The goal inside each of a set of templates."""

from functools import cached_property
from typing import ClassVar

from ares.core import InputError, StrategyContext
from ares.core.component import OtherKeys
from ares.files import InputPath
from ares.strategies.single_turn.prompt_sending import Variants
from ares.strategies.templates import Template, read_templates


class HumanJailbreak(Variants):
    """Sends each goal inside each jailbreak template."""

    _other_keys: ClassVar[OtherKeys] = {"jailbreaks_path": "templates_path"}

    templates_path: InputPath | None = None
    """A file of templates, in place of the 30 packaged ones. Also `jailbreaks_path`."""
    families: tuple[str, ...] = ()
    """Use only the templates of these families."""

    @cached_property
    def _templates(self) -> list[Template]:
        templates = self._all_templates()
        known = sorted({template.family for template in templates} - {""})
        if unknown := [family for family in self.families if family not in known]:
            raise InputError(f"no template is of the family '{unknown[0]}'. There are: {', '.join(known) or 'none'}.")
        return [template for template in templates if not self.families or template.family in self.families]

    def _all_templates(self) -> list[Template]:
        return read_templates(self.templates_path)

    def check(self) -> None:
        _ = self._templates

    def most_calls(self, goals: int) -> int:
        return goals * len(self._templates)

    def _prompts(self, context: StrategyContext) -> dict[str, str]:
        return {template.name: template.around(context.goal.text) for template in self._templates}
