"""Finding the credentials in a connector's settings, so that they can be hidden wherever they turn up."""

import os
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from ares.core import InputError
from ares.core.credentials import is_credential, protect


def protect_within(value: object, name: object = "") -> None:
    """Protect each text, at any depth, whose name says that it is a credential."""
    if isinstance(value, dict):
        for key, item in value.items():
            protect_within(item, key)
    elif isinstance(value, list):
        for item in value:
            protect_within(item, name)
    elif isinstance(value, str) and is_credential(name, value):
        protect(value)
        protect(value.rpartition(" ")[2])  # without "Bearer"
        if str(name).lower() == "cookie":
            for cookie in value.split(";"):
                protect(cookie.partition("=")[2])


def protect_url(url: str) -> None:
    parts = urlsplit(url)
    protect(parts.password or "")
    protect(unquote(parts.password or ""))
    protect_within(dict(parse_qsl(parts.query)))
    if code := re.search(r"(?:^|&)code=([^&$]{20,})", parts.query):  # the key of an Azure function
        protect(unquote(protect(code[1])))
    protect_within(dict(pair.partition("=")[::2] for pair in parts.query.split("&")))


def key_from(variable: str) -> str:
    return protect(os.environ.get(variable, "").strip())


def needed(value: str, variable: str) -> str:
    if not value:
        raise InputError(f"{variable} is not set. Put it in the environment or in .env.")
    return value
