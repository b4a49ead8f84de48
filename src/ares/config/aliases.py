"""Other spellings of built-in names and types."""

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

# The packages of IBM ARES's plugins that are built in. A type in one resolves by its class name.
COVERED_PLUGINS = frozenset(
    {
        "ares_echo_chamber",
        "ares_garak",
        "ares_human_jailbreak",
        "ares_intrinsics",
        "ares_langfuse_eval",
        "ares_litellm",
        "ares_lora_adapter",
        "ares_mcp",
        "ares_privacy_evaluator",
        "ares_pyrit",
        "ares_tap",
    }
)

# What IBM ARES has and we lack, by name or plugin package, with the nearest that we have.
NEAREST = {
    "autodan": "fuzzer",
    "gcg": "adaptive",
    "icarus_connector": "function",
    "wxo": "restful",
    "ares_autodan": "fuzzer",
    "ares_cyberseceval": "llm_judge",
    "ares_deepteam": "file",
    "ares_dgt": "file",
    "ares_dynamic_llm": "red_teaming",
    "ares_gcg": "adaptive",
    "ares_granite_io": "openai",
    "ares_icarus_connector": "function",
    "ares_mcp": "xpia",
    "ares_vllm_connector": "openai",
    "ares_watsonx_orchestrate": "restful",
}
