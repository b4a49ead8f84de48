"""A tool policy as a file, which `ares fix` writes."""

from pathlib import Path

from pydantic import ValidationError

from ares.core import InputError
from ares.files import read_yaml
from ares.files.documents import place_of
from ares.policy.rules import ToolPolicy


def read_policy(path: Path) -> ToolPolicy:
    """A key that is misspelled, or a file that forbids nothing, is refused: either would let every call through."""
    written = read_yaml(path)
    try:
        policy = ToolPolicy.model_validate(written or {})
    except ValidationError as error:
        mistake = error.errors()[0]
        key = next(iter(mistake["loc"]), "")
        fix = f"The keys are {', '.join(ToolPolicy.model_fields)}."
        raise InputError(f"{key}: {mistake['msg']}. {fix}".lstrip(": "), path, place_of(written, key).line) from None
    if policy.forbids_nothing:
        raise InputError("this policy forbids nothing. Add `allowed_tools`.", path)
    return policy
