"""Loads each model once, however many connectors use it."""

import json
import os
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from ares.core import RunStopped
from ares.wire.payloads import excerpt

T = TypeVar("T")
NAME = "pretrained_model_name_or_path"
_SMALL_MODEL = 1e9  # parameters
_loaded: WeakValueDictionary[str, Any] = WeakValueDictionary()
_lock = threading.Lock()


def shared(make: Callable[..., T], *settings: object) -> T:
    """The one `make(*settings)`, for as long as anything holds it."""
    key = json.dumps([make.__qualname__, settings], sort_keys=True, default=str)
    with _lock:
        found = _loaded.get(key)
        if found is None:
            found = _loaded[key] = make(*settings)
        return cast("T", found)


def load(auto_class: str, model: Mapping[str, Any], tokenizer: Mapping[str, Any], device: str) -> tuple[Any, Any]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import transformers

    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        loaded_tokenizer = transformers.AutoTokenizer.from_pretrained(**tokenizer)
        loaded = getattr(transformers, auto_class).from_pretrained(**{"device_map": device, **model})
    except Exception as error:
        raise RunStopped(explain(model[NAME], error)) from error
    # On a CPU, half precision is often slower, and its rounding lets a batch change a reply.
    if "dtype" not in model and loaded.device.type == "cpu" and loaded.num_parameters() < _SMALL_MODEL:
        loaded = loaded if getattr(loaded, "is_quantized", False) else loaded.float()
    return loaded, loaded_tokenizer


def explain(name: str, error: Exception) -> str:
    said = f"{error} {error.__cause__}"
    login = "run `hf auth login` (once `huggingface-cli login`) or set HF_TOKEN"
    if "gated" in said.lower():
        return f"the model {name} is gated. Ask for access at https://huggingface.co/{name}, then {login}."
    if any(sign in said for sign in ("not a valid model identifier", "401", "403", "404")):
        return f"the model {name} cannot be downloaded. Check its name. If it is private or gated, {login}."
    return f"the model {name} cannot be loaded: {excerpt(str(error), 400)}"
