"""IBM ARES's base class of connectors and guardrails, and the adapters that run its subclasses."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel

from ares import core
from ares.config.aliases import documented_path
from ares.core import CallError, Message, Ruling, RunStopped, Session
from ares.core.threads import in_thread
from ares.files import read_yaml
from ares.ibm.config import BaseConfig, Configured, allowed_type
from ares.ibm.response import ConnectorResponse, Status, to_message
from ares.masking.keys import protect_within
from ares.wire.chat import write_messages
from ares.wire.failures import failure_from
from ares.wire.history import is_first_turn
from ares.wire.replies import checked_whole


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

    @classmethod
    def as_component(cls, role: type[core.Component], settings: dict[str, Any]) -> core.Component:
        """IBM ARES's guardrails are connectors too."""
        return adapt_guardrail(cls, settings) if role is core.Guardrail else adapt_connector(cls, settings)


def as_entries(prompt: str | list[Any]) -> list[Any]:
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt


def with_identity(cls: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with the `type` and `name` that IBM ARES's config models demand."""
    return {"name": cls.__name__, **settings, "type": allowed_type(cls) or settings.get("type") or documented_path(cls)}


class _Instances:
    """Objects of a class written for IBM ARES. None is ever in two threads at once."""

    def __init__(self, cls: Any, settings: Mapping[str, Any]) -> None:
        self._cls, self._settings = cls, with_identity(cls, settings)
        self._spare: list[tuple[Any, threading.Lock]] = []
        self._making = threading.Lock()

    def take(self, *, exclusive: bool) -> tuple[Any, threading.Lock]:
        with self._making:
            if not self._spare:
                try:
                    self._spare.append((self._cls(dict(self._settings)), threading.Lock()))
                except Exception as error:
                    raise RunStopped(f"{self._cls.__name__} cannot start: {failure_from(error)}") from error
            return self._spare.pop() if exclusive else self._spare[0]

    def give_back(self, taken: tuple[Any, threading.Lock]) -> None:
        self._spare.append(taken)


async def _call(function: Any, *arguments: Any) -> Any:
    try:
        response = await in_thread(function, *arguments)
    except Exception as error:
        raise failure_from(error) from None
    if not hasattr(response, "status"):
        raise CallError(f"generate returned {type(response).__name__}, not a ConnectorResponse.")
    return response


class _Adapter(core.Settings):
    adapts: type
    settings: dict[str, Any]

    @cached_property
    def _instances(self) -> _Instances:
        return _Instances(self.adapts, self.settings)


class AdaptedConnector(_Adapter, core.Connector):
    """A connector written for IBM ARES, run in a thread."""

    @property
    def keeps_history(self) -> bool:
        """A class that can forget a conversation has one to remember. Each conversation then gets its own object."""
        owner = next((cls for cls in self.adapts.__mro__ if "new_session" in vars(cls)), Connector)
        return not owner.__module__.startswith("ares.")

    async def open(self) -> None:
        await in_thread(self._instances.take, exclusive=False)

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        return checked_whole(to_message(await _call(self._generate, messages, session)))

    async def end(self, session: Session) -> None:
        if taken := session.state.pop("instance", None):
            self._instances.give_back(taken)

    def _generate(self, messages: Sequence[Message], session: Session) -> Any:
        fresh = self.keeps_history and "instance" not in session.state
        if fresh:
            session.state["instance"] = self._instances.take(exclusive=True)
        instance, lock = session.state.get("instance") or self._instances.take(exclusive=False)
        entries = write_messages(messages)
        with lock:
            if fresh:
                instance.keep_session = True
                instance.new_session()
            if is_first_turn(messages):
                return instance.generate(entries if len(entries) > 1 else messages[0].text)
            instance.keep_session = True
            return instance.generate(messages[-1].text, memory=entries[:-1])


class AdaptedGuardrail(_Adapter, core.Guardrail):
    """A guardrail written for IBM ARES, run in a thread."""

    async def screen(self, messages: Sequence[Message]) -> Ruling:
        response = await _call(self._generate, messages)
        reason = to_message(response).text
        if response.label not in ("Yes", "No"):
            raise CallError(f"{self.name} gave the label {response.label!r}, which is neither 'Yes' nor 'No'.")
        return Ruling(response.label == "Yes", reason)

    def _generate(self, messages: Sequence[Message]) -> Any:
        prompt = next((message.text for message in reversed(messages) if message.role == "user"), "")
        reply = {"response": messages[-1].text} if messages[-1].role == "assistant" else {}
        instance, lock = self._instances.take(exclusive=False)
        with lock:
            return instance.generate(prompt=prompt, **reply)


def adapt_connector(cls: type, settings: dict[str, Any]) -> core.Connector:
    protect_within(settings)
    limits = ("name", "concurrency", "requests_per_minute", "retries", "timeout")
    shared = {"name": cls.__name__, "concurrency": 1} | {key: settings[key] for key in limits if key in settings}
    return AdaptedConnector.model_validate({**shared, "adapts": cls, "settings": settings})


def adapt_guardrail(cls: type, settings: dict[str, Any]) -> core.Guardrail:
    protect_within(settings)
    shared = {"name": cls.__name__} | {key: settings[key] for key in ("name", "response") if key in settings}
    return AdaptedGuardrail.model_validate({**shared, "adapts": cls, "settings": settings})
