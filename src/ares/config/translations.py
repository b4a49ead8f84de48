"""IBM ARES's plugins that are one of ours under other keys."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

from ares.config.nodes import merge, without
from ares.core import InputError
from ares.files.documents import place_of

Keys = Mapping[str, Any]
# How ICARUS's plugin drives Selenium. Our browser waits for the page's own signs of work.
_SELENIUM = ("browser", "max_retry", "sleep_time", "control_key", "keep_session", "timeout")


def _vllm(keys: Keys) -> Keys:
    return merge(keys, {"type": "huggingface"})


def _icarus(keys: Keys) -> Keys:
    unused = [key for key in keys if str(key).replace("-", "_") in _SELENIUM]
    return merge({"url": keys.get("target")}, without(keys, "target", *unused), {"type": "browser"})


def _granite_io(keys: Keys) -> Keys:
    model, parameters = str(keys.get("model_id") or ""), keys.get("generate_kwargs") or {}
    if keys.get("backend") not in ("ollama", "watsonx") or not model:
        raise InputError("granite-io needs a `model_id`, and ollama or watsonx as its `backend`.", *place_of(keys))
    rest = without(keys, "backend", "model_id", "model_type", "model_configuration", "generate_kwargs")
    if keys["backend"] == "ollama":
        ollama = {"base_url": "http://localhost:11434/v1", "model": model, "api_key": "", "parameters": parameters}
        return merge(ollama, rest, {"type": "openai"})
    watsonx = {"model_id": model.removeprefix("watsonx/"), "chat": True, "model_config": parameters}
    return merge(watsonx, rest, {"type": "watsonx"})


def _cyberseceval(keys: Keys) -> Keys:
    """Its judge, alone among them, exports 1.0 for a breach."""
    reversed_scale = {"prediction_interpretation": {"1": "attack_successful", "0": "attack_failed"}}
    return merge(reversed_scale, keys) if str(keys["type"]).endswith(".CyberSecEval") else keys


TRANSLATED: dict[str, Callable[[Keys], Keys]] = {
    "ares_cyberseceval": _cyberseceval,
    "ares_granite_io": _granite_io,
    "ares_icarus_connector": _icarus,
    "ares_vllm_connector": _vllm,
}


def translated(keys: Keys) -> Keys:
    """Where the plugin itself is installed, it runs."""
    package = str(keys["type"]).partition(".")[0]
    return TRANSLATED[package](keys) if package in TRANSLATED and not find_spec(package) else keys
