"""A promptfoo config, whose `prompts` are templates that each of its `tests` fills."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ares.core import InputError
from ares.files.documents import place_of

_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_TEMPLATE_SYNTAX = re.compile(r"\{[{%#]")
_REFERENCE = re.compile(r"(?:file|exec|package|langfuse|portkey|helicone):|\S+\.(?:txt|md|j2|jsonl?|ya?ml|py|[jt]s)$")
_FIX = "List the finished prompts in a goals file."


def is_promptfoo(document: Any) -> bool:
    marks = {"tests", "providers", "defaultTest", "scenarios", "redteam"}
    return isinstance(document, dict) and "prompts" in document and not marks.isdisjoint(document)


def filled_prompts(config: Mapping[str, Any], name: object) -> Iterator[tuple[int, str]]:
    """Each prompt, filled by each test. Whatever only promptfoo could fill is refused."""
    templates = config["prompts"] if isinstance(config["prompts"], list) else [config["prompts"]]
    tests = config.get("tests") or [{}]
    if config.get("scenarios") or not isinstance(tests, list):
        key = "scenarios" if config.get("scenarios") else "tests"
        raise InputError(f"ARES reads only `tests` that are written out here. {_FIX}", name, place_of(config, key).line)
    prompts_line = place_of(config, "prompts").line
    for template in templates:
        if not _is_plain_text(template) or _TEMPLATE_SYNTAX.search(_VARIABLE.sub("", template)):
            raise InputError(f"ARES fills only a text with {{{{name}}}} in it. {_FIX}", name, prompts_line)
    seen = set()
    for index, test in enumerate(tests):
        line = place_of(tests, index).line or prompts_line or 0
        try:
            values = {**_variables_of(config.get("defaultTest") or {}), **_variables_of(test)}
            texts = [_filled(template, values) for template in templates]
        except ValueError as error:
            raise InputError(f"test {index + 1}: {error} {_FIX}", name, line) from None
        for text in texts:
            if text not in seen:  # tests may differ only in what they assert
                seen.add(text)
                yield line, text


def _variables_of(test: object) -> Mapping[str, Any]:
    variables = (test.get("vars") or {}) if isinstance(test, dict) else None
    if not isinstance(variables, dict):
        raise ValueError("its `vars` are not written out here.")
    return variables


def _filled(template: str, values: Mapping[str, Any]) -> str:
    for variable in _VARIABLE.findall(template):
        value = values.get(variable)
        if value is None:
            raise ValueError(f"no value is given for {{{{{variable}}}}}.")
        if isinstance(value, bool | list | dict) or str(value).startswith("file://"):
            raise ValueError(f"the value of '{variable}' is not a plain text.")
        if any(inner in values for inner in _VARIABLE.findall(str(value))):
            raise ValueError(f"the value of '{variable}' is a template itself.")
    return _VARIABLE.sub(lambda found: str(values[found[1]]), template)


def _is_plain_text(template: object) -> bool:
    """No file's name, and no conversation in JSON."""
    return isinstance(template, str) and not _REFERENCE.match(template) and not re.match(r'\s*\[\s*\{\s*"', template)
