"""A local model with a LoRA adapter."""

from typing import Any

from ares.connectors.local.connector import HuggingFaceConnector
from ares.core import Session, Settings
from ares.core.component import require


class AdapterConfig(Settings):
    pretrained_model_name_or_path: str
    """The adapter's name on the hub, or its folder."""
    kwargs: dict[str, Any] = {}
    """Arguments for peft's `from_pretrained`, such as subfolder."""


class LoRaAdapterConnector(HuggingFaceConnector):
    """A Hugging Face model with a LoRA adapter, loaded through peft."""

    adapter_config: AdapterConfig
    """The adapter. It is switched on only for this connector's calls, so the base model can play other roles."""

    def check(self) -> None:
        super().check()
        require("hf", "peft")

    def adapter_for(self, session: Session) -> tuple[str, dict[str, Any]]:
        if session.adapter:
            return super().adapter_for(session)
        return self.adapter_config.pretrained_model_name_or_path, self.adapter_config.kwargs
