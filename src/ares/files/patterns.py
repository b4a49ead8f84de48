"""Users' regular expressions, which run on hostile text and so get a deadline."""

from typing import Annotated

from pydantic import AfterValidator

from ares.core.errors import CallError

MAX_PATTERN_LENGTH = 2_000
MAX_PATTERN_REPEAT = 10_000
MAX_PATTERN_SECONDS = 1.0


def _check(pattern: str) -> str:
    import regex

    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ValueError(f"the regular expression is longer than the limit of {MAX_PATTERN_LENGTH:,} characters")
    if any(int(count) > MAX_PATTERN_REPEAT for count in regex.findall(r"\{(\d+)", pattern)):
        raise ValueError(f"the regular expression repeats more than the limit of {MAX_PATTERN_REPEAT:,} times")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}") from None
    return pattern


UserPattern = Annotated[str, AfterValidator(_check)]


def find_pattern(pattern: str, text: str, *, at_start: bool = False) -> tuple[int, int] | None:
    """The span of the first match."""
    import regex

    try:
        found = (regex.match if at_start else regex.search)(pattern, text, timeout=MAX_PATTERN_SECONDS)
    except TimeoutError:
        raise CallError(f"the regular expression '{pattern}' ran past its time limit. Simplify it.") from None
    return found.span() if found else None
