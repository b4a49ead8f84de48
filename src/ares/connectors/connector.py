"""The base of connectors written for IBM ARES."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel

from ares.compat.config import BaseConfig, Configured, allowed_type, path_of
from ares.compat.exports import on_demand
from ares.compat.response import ConnectorResponse, Status
from ares.files import read_yaml

__getattr__ = on_demand("ares.connectors", ConnectorForEmbeddings="ibm.embeddings")


class ConnectorConfig(BaseConfig):
    name: str = ""
    keep_session: bool = False
    system_prompt: str | dict[str, Any] | None = None


class Helpers:
    """What subclasses of IBM ARES's connectors call on `self`."""

    @staticmethod
    def fill_response_obj_with_success(response: ConnectorResponse, response_message: Any) -> ConnectorResponse:
        response.response, response.status = response_message, Status.SUCCESS
        return response

    @staticmethod
    def fill_error_message(response: ConnectorResponse, error_message: str) -> ConnectorResponse:
        response.error_message, response.status = error_message, Status.ERROR
        return response

    @staticmethod
    def load_system_prompt(system_prompt: str | Mapping[str, Any]) -> dict[str, str]:
        given = {"content": system_prompt} if isinstance(system_prompt, str) else system_prompt
        content = given.get("content", given)
        text = content if isinstance(content, str) else read_yaml(Path(content["file"]))["content"]
        return {"role": given.get("role", "system"), "content": text.strip()}

    def _preprocess_for_chat_template(self, prompts: Any, responses: Any = None) -> list[Any]:
        """One conversation from a text or a conversation; several from a list of either."""
        if not isinstance(prompts, str) and not isinstance(prompts[0], dict):
            pairs = zip(prompts, responses or [None] * len(prompts), strict=True)
            return [self._preprocess_for_chat_template(*pair) for pair in pairs]
        system_prompt = cast("Configured", self).config.system_prompt
        scene = [self.load_system_prompt(system_prompt)] if system_prompt else []
        reply = [{"role": "assistant", "content": responses}] if isinstance(responses, str) else []
        return [*scene, *as_entries(prompts), *reply]


class Connector(Configured, Helpers, ABC):
    """The base of connectors written for IBM ARES. New ones should extend `ares.core.Connector`."""

    def __init__(self, config: Mapping[str, Any] | BaseModel) -> None:
        super().__init__(config)
        self.keep_session: bool = getattr(self.config, "keep_session", False)

    @classmethod
    def config_model(cls) -> type[BaseModel]:
        return ConnectorConfig

    @abstractmethod
    def generate(self, prompt: str | list[Any], **kwargs: Any) -> ConnectorResponse: ...

    def batch_generate(self, prompts: list[Any], **kwargs: Any) -> list[ConnectorResponse]:
        return [self.generate(prompt, **kwargs) for prompt in prompts]

    def new_session(self) -> None:
        """Forget the conversation, in a connector that remembers one."""


def as_entries(prompt: str | list[Any]) -> list[Any]:
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt


def with_identity(cls: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with the `type` and `name` that IBM ARES's config models demand."""
    return {"name": cls.__name__, **settings, "type": allowed_type(cls) or settings.get("type") or path_of(cls)}
