"""The REST connectors with IBM ARES's constructor, and the hooks that its subclasses rely on."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar

from dotenv import load_dotenv
from pydantic import BaseModel, ConfigDict
from yarl import URL

from ares import core
from ares.connectors import watsonx
from ares.connectors.custom import rest
from ares.connectors.custom.templates import fill
from ares.connectors.http.messages import Request, Response
from ares.core import CallError, Message, Session
from ares.core.threads import in_thread, wait_for
from ares.ibm.blocking import Blocking
from ares.ibm.config import Template
from ares.ibm.connectors import ConnectorConfig, Helpers, adapt_connector, adapt_guardrail, with_identity
from ares.ibm.response import ConnectorResponse, from_error, from_message, to_message
from ares.masking.keys import protect
from ares.wire.failures import failure_from
from ares.wire.payloads import as_text
from ares.wire.replies import checked, checked_whole


@dataclass
class RESTParams:
    """What may stand under `api_config`, with the defaults."""

    api_endpoint: str = ""
    header: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})
    request_template: Any = field(default_factory=lambda: {"messages": "$MESSAGES"})
    timeout: float = 120
    request_method: str = "post"
    response_format: str = "json"
    api_key_env_var: str = "REST_API_KEY"
    other: dict[str, Any] = field(default_factory=dict)


class RESTfulConnectorConfig(ConnectorConfig):
    """`self.config` in a subclass. It gains every key of the connector, given or not."""


class RESTfulConnector(rest.RESTfulConnector, Helpers):
    # A subclass may hold constants that are no fields.
    model_config = ConfigDict(ignored_types=(object,))

    template: ClassVar[Template] = Template()

    def __init__(self, config: Mapping[str, Any] | BaseModel | None = None, **settings: Any) -> None:
        """Takes keys, or IBM ARES's one config, in which unknown keys are kept for `self.config`."""
        set_early = dict(self.__dict__)
        if config is not None:
            load_dotenv(".env")
            if not isinstance(config, BaseModel):
                config = self.config_model().model_validate(
                    with_identity(type(self), {**config, **rest.flattened(config)})
                )
            given = self.respell({key: value for key, value in config if value is not None})
            if "system_prompt" in given:
                given["system_prompt"] = self.load_system_prompt(given["system_prompt"])["content"]
            settings = {key: value for key, value in given.items() if key in type(self).model_fields} | settings
            set_early |= {"config": config, "keep_session": getattr(config, "keep_session", False)}
        super().__init__(**settings)
        self.__dict__.update(set_early)
        if isinstance(config, ConnectorConfig):
            self._complete(config)

    # Otherwise pydantic would validate through `__init__`, and lose the config's loader on the way.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # In a class written for IBM ARES, annotations are only for type checkers.
        if "config" in cls.__annotations__ or {"__init__", "config_model"} & set(vars(cls)):
            cls.__annotations__.clear()

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    @classmethod
    def as_component(cls, role: type[core.Component], settings: dict[str, Any]) -> core.Component:
        """Build a user's subclass through its own constructor."""
        if role is core.Guardrail:
            return adapt_guardrail(cls, settings)
        if cls._overrides("generate"):
            return adapt_connector(cls, settings)
        connector = cls(settings)
        connector._take_up_config()
        return connector

    @classmethod
    def config_model(cls) -> type[BaseModel]:
        return RESTfulConnectorConfig

    @cached_property
    def keep_session(self) -> bool:
        return False

    @cached_property
    def config(self) -> Any:
        return self._complete(RESTfulConnectorConfig())

    @property
    def rest_params(self) -> RESTParams:
        return RESTParams(**{param.name: getattr(self.config, param.name) for param in fields(RESTParams)})

    @property
    def _needs_key(self) -> bool:
        return super()._needs_key and not self._overrides("_obtain_header_key")

    def generate(self, prompt: str | list[Any], **kwargs: Any) -> ConnectorResponse:
        self._blocking.keep_session = self.keep_session
        return self._blocking.generate(prompt, **kwargs)

    def batch_generate(self, prompts: list[Any], **kwargs: Any) -> list[ConnectorResponse]:
        return self._blocking.batch_generate(prompts, **kwargs)

    def new_session(self) -> None:
        self._blocking.new_session()

    def _obtain_header_key(self) -> str:
        """Hook: what fills $HEADER_TAG."""
        return wait_for(self.tokens.get())[0] if self.tokens else self.key

    def _generate_kwargs(self, header: dict[str, str], request_template: Any) -> dict[str, Any]:
        """Hook: the request, as arguments of the `requests` library. headers, json, data and params are read."""
        return {"headers": header, "timeout": self.timeout, "json": request_template}

    def _extract_message(self, response: str) -> ConnectorResponse:
        """Hook: the reply, from the text of the body."""
        try:
            return from_message(self.parse_reply(Response(URL(), 200, {}, response)))
        except CallError as error:
            return from_error(str(error))

    async def read_reply(self, response: Response) -> Message:
        if not self._overrides("_extract_message"):
            return self.parse_reply(response)
        extracted = await self._hook(self._extract_message, response.text)
        reply = to_message(extracted) if hasattr(extracted, "status") else Message("assistant", as_text(extracted))
        return checked(checked_whole(reply), response.payload)

    async def _request(self, messages: Sequence[Message], session: Session, key: str) -> Request:
        if self._overrides("_obtain_header_key") and "HEADER_TAG" in self.used_placeholders:
            key = protect(str(await self._hook(self._obtain_header_key)))
        if not self._overrides("_generate_kwargs"):
            return await super()._request(messages, session, key)
        values = self.placeholder_values(messages, session, key)
        made = await self._hook(self._generate_kwargs, self.filled_header(values), fill(self.body_template, values))
        header, data = dict(made.get("headers") or {}), made.get("data")
        if isinstance(data, dict) and "content-type" not in map(str.lower, header):
            header["Content-Type"] = "application/x-www-form-urlencoded"
        body = data.encode() if isinstance(data, str) else data or made.get("json")
        return self.encode_request(values, header, body, made.get("params"))

    @classmethod
    def _overrides(cls, hook: str) -> bool:
        return getattr(cls, hook) is not getattr(RESTfulConnector, hook)

    async def _hook(self, hook: Callable[..., Any], *arguments: Any) -> Any:
        """Hooks may block, and were written to run one at a time."""
        lock = self._hook_lock

        def alone() -> Any:
            with lock:
                return hook(*arguments)

        try:
            return await in_thread(alone)
        except Exception as error:
            raise failure_from(error) from None

    @cached_property
    def _hook_lock(self) -> threading.Lock:
        return threading.Lock()

    @cached_property
    def _api_key(self) -> str:
        return self.key

    @cached_property
    def _blocking(self) -> Blocking:
        self._take_up_config()
        return Blocking(self)

    def _complete(self, config: ConnectorConfig) -> ConnectorConfig:
        own = {name: getattr(self, name) for name in type(self).model_fields} | {"request_template": self.body_template}
        for name, value in own.items():
            if not getattr(config, name, None) and value != getattr(config, name, ...):
                setattr(config, name, value)
        return config

    def _take_up_config(self) -> None:
        """A subclass's constructor may have changed the request through `self.config`."""
        for name in ("api_endpoint", "header", "request_template"):
            self.__dict__[name] = getattr(self.config, name, getattr(self, name))


class WatsonxRESTConnector(watsonx.WatsonxRESTConnector, RESTfulConnector):
    pass


class WatsonxAgentConnector(watsonx.WatsonxAgentConnector, RESTfulConnector):
    pass


# For each of our REST connectors, its subclass here.
WITH_HOOKS: dict[type, type[RESTfulConnector]] = {
    rest.RESTfulConnector: RESTfulConnector,
    watsonx.WatsonxRESTConnector: WatsonxRESTConnector,
    watsonx.WatsonxAgentConnector: WatsonxAgentConnector,
}
