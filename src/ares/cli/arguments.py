"""Types of arguments that several commands take."""

import json
from argparse import ArgumentTypeError
from typing import Any


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"'{text}' must be a whole number, 1 or more")
    return int(text)


def fraction(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"'{text}' must be a fraction from 0 to 1, such as 0.05 for 5%")


def json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise ArgumentTypeError(f"this is not valid JSON: {error}") from None
    if not isinstance(value, dict) or not value:
        raise ArgumentTypeError('this must be a JSON object, such as {"openai": {"model": "my-model"}}')
    return value
