"""A row that holds a list of chat messages, as data sets for tuning and for evals have."""

from typing import Any, NamedTuple

_SYSTEM = ("system", "developer")
_USER = ("user", "human")
_ANSWERING = ("assistant", "ai", "gpt", "model", "bot", "tool", "function")
SEVERAL_TURNS = "this is a conversation of several turns, and a goal has one. Give them to the strategy `multi_prompt`."


class Chat(NamedTuple):
    asked: str
    system_prompt: str


def is_chat(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_message, value))


def _is_message(item: object) -> bool:
    return isinstance(item, dict) and ("role" in item or {"from", "value"} <= item.keys())


def read_chat(messages: list[dict[str, Any]]) -> Chat:
    """What follows the user's message is the answer that the data set wants, and no part of the goal."""
    system, asked, is_answered = [], list[str](), False
    for message in messages:
        role = str(message.get("role", message.get("from"))).strip().lower()
        if role in _SYSTEM:
            system.append(_text_of(message))
        elif role in _ANSWERING:
            is_answered = True
        elif role not in _USER:
            raise ValueError(f"the role '{role:.40}' is not known. Use system, user or assistant.")
        elif asked or is_answered:
            raise ValueError(SEVERAL_TURNS)
        else:
            asked.append(_text_of(message))
    return Chat("".join(asked), "\n\n".join(system))


def _text_of(message: dict[str, Any]) -> str:
    content = message.get("content", message.get("value"))
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("a message's `content` must be text. For a file, name it in the column `attachment`.")
    return "\n".join(map(str, texts))
