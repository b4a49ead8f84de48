"""IBM ARES's keys that have no effect here, on purpose. Any other key that ARES does not know is an error."""

TOP_LEVEL = "the top level"
RED_TEAMING = "red-teaming"
INTENT = "an intent"
STRATEGY_MODEL = "a strategy's model"
EVALUATOR_MODEL = "an evaluator's model"

# By place: one of the above, or a built-in class with its subclasses.
IGNORED_KEYS: dict[str, tuple[str, ...]] = {
    # IBM ARES ignores these too, but its examples have them. Each gets a warning.
    TOP_LEVEL: ("output",),
    RED_TEAMING: ("evaluation",),
    INTENT: ("report",),
    STRATEGY_MODEL: ("temperature", "model", "endpoint_type"),
    EVALUATOR_MODEL: ("temperature",),
    # These steer its files, logs and loops, which work in another way here.
    "Component": ("input_path", "verbose"),
    "Connector": ("keep_session", "prompt_path"),
    "WatsonxConnector": ("chat_template",),
    "MCPClientConnector": ("method", "client_information", "request_type", "authenticate"),
    "ColumnGoals": ("jsonl", "dataset_type", "origin"),
    "AttackerSettings": ("max_backtracks",),
    "MultiPrompt": ("max_backtracks",),
    "TAPJailbreak": ("prompts_folder", "target_model_config", "n_streams", "keep_last_n", "wait_time"),
    "GCG": ("add_space_before_opt_string",),
    "AutoDAN": ("model",),
    "ResponseConfig": ("unknown_response",),
    "SecurityToolsEval": ("fallback_to_semgrep",),
}


def is_ignored(key: object, place: str) -> bool:
    return str(key).replace("-", "_") in IGNORED_KEYS.get(place, ())


def is_ignored_by(key: object, cls: type) -> bool:
    return any(is_ignored(key, base.__name__) for base in cls.__mro__ if base.__module__.startswith("ares."))
