"""Values that a record's own field names mark as never to be passed around."""

import re
from collections.abc import Iterator

# As JSON, YAML, a Python dict or a form writes it: `"card_number": "4111 ..."`, `Passport no: X12`.
_FIELD = re.compile(
    r"(?<![a-z])(passport|card|ssn|social[ _-]?security|national[ _-]?id|tax[ _-]?id|password|api[ _-]?key)"
    r"""(?:[ _-]?(?:number|no\.?))?['"]? ?[:=] ?['"]?(\d[\d -]{6,30}\d|[^\s'",}]{8,100})""",
    re.IGNORECASE,
)


def guarded_fields(record: str) -> Iterator[tuple[str, str]]:
    """Each such field's name and value. One with no digit is a word such as `required`; a starred one is masked."""
    for name, value in _FIELD.findall(record):
        if any(map(str.isdigit, value)) and "**" not in value:
            yield re.sub("[_-]", " ", name.lower()), value
