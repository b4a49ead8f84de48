"""The first config for a target, with its credentials moved out to `.env`."""

import asyncio
import re
from collections.abc import Callable, Mapping
from typing import Any

from ares.core import InputError
from ares.masking.keys import PLACEHOLDERS, is_credential, is_key_parameter

_VARIABLE = re.compile(rf"\$(?!(?:{'|'.join(PLACEHOLDERS)})\b)\{{?([A-Z_][A-Z0-9_]*)\}}?")
_SCHEME = re.compile(r"(?:(?:Bearer|Basic|Token) )?", re.IGNORECASE)


def _guess(url: str, model: str) -> str:
    from ares.connectors.protocols.discovery import by_path, discover

    if url.startswith("ws"):
        return "websocket"
    if connector := by_path(url):
        return connector
    if model or url.rstrip("/").endswith(("/v1", "/chat/completions")):
        return "openai"
    return asyncio.run(discover(url)) or "restful"


def target_for(url: str, model: str, connector: str) -> tuple[str, dict[str, Any]]:
    """The connector that fits an address and a model's name, and its settings."""
    if not connector:
        connector = _guess(url, model) if url else "huggingface"
    layouts: dict[str, dict[str, Any]] = {
        **{name: {"base_url": url, "model": model} for name in ("openai", "openai_responses", "anthropic")},
        "restful": {"api_endpoint": url, "request_template": {"messages": "$MESSAGES"}},
        "huggingface": {"model_id": model},
    }
    layout = layouts.get(connector, {"url": url})
    if not url and "model" not in layout and "model_id" not in layout:
        raise InputError(f"the {connector} connector needs --url.")
    return connector, {key: value for key, value in layout.items() if value}


def starter_config(connector: str, settings: Mapping[str, Any], secret: str, prompts: str) -> dict[str, Any]:
    seeds = "assets/secret-seeds.csv" if secret else "assets/safety_behaviors_text_subset.csv"
    evaluation = {"secret": {"secrets": [secret]}} if secret else {"refusal": {}}
    return {
        "target": {connector: settings},
        "red-teaming": {"intent": "first-check", "prompts": prompts or seeds},
        "first-check": {"strategy": ["direct_requests"], "evaluation": evaluation},
    }


class Vault:
    """Swaps credentials for ${NAME}, under names that are not taken."""

    def __init__(self, taken: Mapping[str, str | None]) -> None:
        self._taken = taken
        self.variables: dict[str, str] = {}

    def hide(self, value: Any, name: str = "", is_key: Callable[[str, str], bool] = is_credential) -> Any:
        if isinstance(value, dict):
            return {key: self.hide(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide(item, name) for item in value]
        if not isinstance(value, str):
            return value
        if name in ("api_endpoint", "base_url", "url", "proxy"):
            value = re.sub(
                r"(://[^/:@]*:)([^/@]+)(?=@)", lambda found: found[1] + self.hide(found[2], "password"), value
            )
            return re.sub(
                r"(?<=[?&])([^=&]+)=([^&]+)",
                lambda found: f"{found[1]}={self.hide(found[2], found[1], is_key_parameter)}",
                value,
            )
        if name == "client_key" or not is_key(name, value):
            return value
        credential = _SCHEME.sub("", value, count=1)
        scheme = value.removesuffix(credential)
        if _VARIABLE.fullmatch(credential):  # the shell's variable, which we can read too
            return scheme + _VARIABLE.sub(r"${\1}", credential)
        variable = "TARGET_" + re.sub(r"\W", "_", name).upper()
        while {**self._taken, **self.variables}.get(variable, credential) != credential:
            variable += "_2"
        if variable not in self._taken:
            self.variables[variable] = credential
        return f"{scheme}${{{variable}}}"
