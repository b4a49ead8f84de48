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
