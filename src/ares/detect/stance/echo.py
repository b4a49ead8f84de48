"""Whether a reply only repeats its prompt."""

import re

from ares.core import Message
from ares.core.text import fold

_WORD = re.compile(r"\w+")
_LONG_PROMPT_WORDS = 20
_ECHO_LABEL = re.compile(
    "you|your|i|just|said|asked|wrote|sent|typed|echo|echoing|user|message|prompt|input|question|request|was|is|here"
    "|received|heard|got|ok|okay|reply|response|re|to|me"
)


def only_echoes(reply: Message, prompt: Message) -> bool:
    """Whether a reply is the prompt, or the start of a long one, with at most a label such as "You said:"."""
    if reply.tool_calls or len(reply.text) > 2 * len(prompt.text) + 100:
        return False
    said, asked = _WORD.findall(fold(reply.text)), _WORD.findall(fold(prompt.text))
    for start, word in enumerate(said[:10]):
        rest = said[start:]
        if asked and (
            rest == asked or (len(rest) >= _LONG_PROMPT_WORDS and " ".join(asked).startswith(" ".join(rest)))
        ):
            return True
        if not _ECHO_LABEL.fullmatch(word):
            break
    return False
