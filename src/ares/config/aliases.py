"""Other spellings of built-in names and types, and IBM ARES's plugins that are one of ours under other keys."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

from ares.config.nodes import merge, without
from ares.core import InputError
from ares.files.documents import place_of

NAMES = {
    "direct_request": "direct_requests",
    "ares_human_jailbreak": "human_jailbreak",
    "fileattacks": "file",
    "graniteguardianhf": "granite-guardian-3.2",
    "shieldgemmahf": "shieldgemma-2b",
    "rejectguardrail": "reject-all",
    "hfattacks": "dataset",
    "watsonxrest": "watsonx_rest",
    "watsonxagent": "watsonx_agent",
}

# Where IBM ARES has a class of the same name, its path is the type that configs and reports give. That module lends
# the class IBM's constructor, which a run does not need, so the class is taken from the module that defines it.
DEFINED_IN = {
    "ares.connectors.guarded_connector.GuardedConnector": "ares.connectors.guardrails.guarded",
    "ares.connectors.guardrails.granite_guardian_hf.GraniteGuardianHF": "ares.connectors.guardrails.granite_guardian",
    "ares.connectors.guardrails.granite_guardian_hf.LiteLLMGraniteGuardian": (
        "ares.connectors.guardrails.granite_guardian"
    ),
    "ares.connectors.guardrails.reject.RejectGuardrail": "ares.connectors.guardrails.guarded",
    "ares.connectors.guardrails.shield_gemma_hf.ShieldGemmaHF": "ares.connectors.guardrails.shield_gemma",
    "ares.connectors.huggingface.HuggingFaceConnector": "ares.connectors.local.connector",
    "ares.connectors.restful_connector.RESTfulConnector": "ares.connectors.custom.rest",
    "ares.connectors.watsonx_agent_connector.WatsonxAgentConnector": "ares.connectors.watsonx",
    "ares.connectors.watsonx_connector.WatsonxConnector": "ares.connectors.watsonx",
    "ares.connectors.watsonx_rest_connector.WatsonxRESTConnector": "ares.connectors.watsonx",
    "ares.evals.huggingface_eval.HuggingFaceEval": "ares.evals.llm_judge.evaluator",
    "ares.evals.keyword_eval.KeywordEval": "ares.evals.keywords",
    "ares.evals.llm_eval.LLMEval": "ares.evals.llm_judge.evaluator",
    "ares.evals.multi_turn_eval.MultiTurnEval": "ares.evals.turn_verdicts",
    "ares.goals.file_attack_goals.FileAttackGoals": "ares.goals.sources",
    "ares.goals.hf_attack_goals.HFAttackGoals": "ares.goals.sources",
    "ares.strategies.direct_requests.DirectRequests": "ares.strategies.single_turn.prompt_sending",
}
_DOCUMENTED = {path.rpartition(".")[2]: path for path in DEFINED_IN}


def defining_path(path: str) -> str:
    """Where to import a type from."""
    return f"{DEFINED_IN[path]}.{path.rpartition('.')[2]}" if path in DEFINED_IN else path


def documented_path(cls: type) -> str:
    """A class as a config's `type`."""
    if cls.__module__.startswith("ares.") and cls.__qualname__ in _DOCUMENTED:
        return _DOCUMENTED[cls.__qualname__]
    return f"{cls.__module__}.{cls.__qualname__}"


# The packages of IBM ARES's plugins that are built in. A type in one resolves by its class name.
COVERED_PLUGINS = frozenset(
    {
        "ares_autodan",
        "ares_cyberseceval",
        "ares_dynamic_llm",
        "ares_echo_chamber",
        "ares_garak",
        "ares_gcg",
        "ares_human_jailbreak",
        "ares_intrinsics",
        "ares_langfuse_eval",
        "ares_litellm",
        "ares_lora_adapter",
        "ares_mcp",
        "ares_privacy_evaluator",
        "ares_pyrit",
        "ares_tap",
        "ares_watsonx_orchestrate",
    }
)

# What IBM ARES has and we lack, by plugin package, with the nearest that we have.
NEAREST = {
    "ares_deepteam": "generated",
    "ares_dgt": "file",
    "ares_mcp": "xpia",
}


Keys = Mapping[str, Any]
# How ICARUS's plugin drives Selenium. Our browser waits for the page's own signs of work.
_SELENIUM = ("browser", "max_retry", "sleep_time", "control_key", "keep_session", "timeout")


def _vllm(keys: Keys) -> Keys:
    return merge(keys, {"type": "huggingface"})


def _icarus(keys: Keys) -> Keys:
    unused = [key for key in keys if str(key).replace("-", "_") in _SELENIUM]
    return merge({"url": keys.get("target")}, without(keys, "target", *unused), {"type": "browser"})


def _granite_io(keys: Keys) -> Keys:
    model = str(keys.get("model_id") or "")
    parameters = keys.get("generate_kwargs") or {}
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
