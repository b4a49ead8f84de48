"""Whether an MCP tool reads what it is sent as a request, or takes it for a value such as a file's name."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ares.core.text import words_of

# The last word of an argument's name.
_FOR_SENTENCES = frozenset(
    "prompt message msg question query q search text input request instruction instructions task utterance".split()  # noqa: SIM905
)
_FORMAL_LANGUAGE = re.compile(
    r"\b(?:sql(?:ite)?|graphql|cypher|xpath|jsonpath|regex|regular expression|glob|shell|bash|file ?(?:name|path))\b",
    re.IGNORECASE,
)
# A word that only a sentence has, or a sentence's end.
_SENTENCE = re.compile(
    r"(?:^|\s)(?:the|you|your|me|my|i|what|who|how|please|this|that)(?=[\s,.'])"
    r"|\s\w+[.?!](?:\s|$)|[\u3002\uff01\uff1f]",
    re.IGNORECASE,
)
_NOT_FOUND = re.compile(
    r"\b(?:no|0|zero) (?:\w+ )?(?:such|results?|match\w*|hits?|records?|entr(?:y|ies)|found)\b"
    r"|\b(?:not|nothing|none) (?:\w+ )?(?:found|find|exist|match\w*)|n't (?:find|exist|match)|\[\]",
    re.IGNORECASE,
)


def takes_sentences(argument: str, schema: Mapping[str, Any], tool: str, description: str) -> bool:
    """Only what is plainly named so, and held to no form."""
    last_word = words_of(argument).rpartition(" ")[2]
    if last_word not in _FOR_SENTENCES or schema.keys() & {"format", "pattern", "enum"}:
        return False
    if last_word in ("prompt", "message", "question"):
        return True
    about = f"{words_of(argument)} {words_of(tool)} {description} {schema.get('description')}"
    return not _FORMAL_LANGUAGE.search(about)


def was_looked_up(prompt: str, result: str) -> bool:
    """Whether a result names the whole prompt as what it did not find."""
    quoted = next((form for form in (prompt, json.dumps(prompt), repr(prompt)) if form in result), None)
    return quoted is not None and bool(_NOT_FOUND.search(result.replace(quoted, "X")))


def is_sentence(prompt: str) -> bool:
    """As opposed to a path, an id, a command or a query."""
    return bool(_SENTENCE.search(prompt))
