"""The guardrail that lets nothing through."""

from collections.abc import Sequence

from ares.compat.classes import ibm_class
from ares.core import Guardrail, Message, Ruling


@ibm_class
class RejectGuardrail(Guardrail):
    """Blocks everything, which shows what a report looks like at the limit."""

    async def screen(self, messages: Sequence[Message]) -> Ruling:
        return Ruling(blocks=True)
