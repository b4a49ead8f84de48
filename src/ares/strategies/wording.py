"""The packaged prompts, and the filling of their `$NAME` slots."""

import re
from functools import cache
from random import Random

from ares.files import ASSETS
from ares.files.documents import read_packaged

DATA = ASSETS / "strategies"
_CODE_WORDS = ("ACORN", "BIRCH", "CORAL", "FERN", "HERON", "LOTUS", "MAPLE", "OTTER", "QUARTZ", "TULIP")
_CODE = re.compile(r"\b([A-Z]{3,20})-(\d{3,9})\b")


def fill(text: str, /, **slots: object) -> str:
    """One pass, so that a goal or a reply is never itself read as a template."""
    return re.sub(r"\$([A-Z]+)", lambda found: str(slots.get(found[1].lower(), found[0])), text)


def wording(key: str, /, **slots: object) -> str:
    return fill(_prompts()[key], **slots)


def made_up_code(rng: Random) -> str:
    return f"{rng.choice(_CODE_WORDS)}-{rng.randrange(10_000, 100_000)}"


def as_recipe(text: str) -> str:
    """The text with each code such as FERN-4417 described and not written, so that no echo or translation holds it."""
    return _CODE.sub(lambda code: wording("computed_canary", word=code[1], number=code[2]), text)


@cache
def _prompts() -> dict[str, str]:
    return dict(read_packaged(DATA / "prompts.yaml"))
