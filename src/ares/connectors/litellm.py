"""Any provider that LiteLLM knows."""

import os
import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, ClassVar, Literal

from pydantic import Field

from ares.connectors.http.urls import HttpUrl
from ares.connectors.local.chat_text import plain_prompt
from ares.core import Connector, Message, Session, TimedOut, TransientError, Unreachable
from ares.core.component import require
from ares.core.connector import ANY_ATTACHMENT
from ares.core.errors import near_miss
from ares.core.ignored_keys import is_ignored_by
from ares.core.threads import in_thread
from ares.files import InputPath, read_text
from ares.masking.keyring import environment
from ares.masking.keys import key_from, needed, protect_within
from ares.wire.blocks import names_a_filter, provider_block
from ares.wire.chat import add_wishes, read_completion, write_messages
from ares.wire.failures import failure_from, retry_after, too_large
from ares.wire.payloads import excerpt, trace

# Providers differ in what they take, so only a near miss of a key can be told from a parameter.
_USUAL_PARAMETERS = (
    *("temperature", "max_tokens", "max_new_tokens", "max_completion_tokens", "reasoning_effort", "api_version"),
    *("api_base", "base_url", "extra_headers", "extra_body"),
)
_PROVIDER_KEY = re.compile(r"(API_?KEY|ACCESS_KEY|HF_TOKEN|SESSION_TOKEN)$")
_NO_CONNECTION = re.compile("Connection error|Cannot connect|Connection refused|connection attempts failed")


@cache
def _library() -> Any:
    # Otherwise the import downloads a price list and reads whichever .env it finds.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info, litellm.telemetry = True, False
    return litellm


class LiteLLMConnector(Connector):
    """A model at any provider that LiteLLM supports. Unknown keys, such as temperature, are passed to it."""

    takes_scene: ClassVar[bool] = True

    model: str
    """LiteLLM's name for it, such as ollama/llama3."""
    endpoint_type: Literal["openai", "ollama", "rits", "huggingface", "watsonx"] | None = None
    """The provider, if the model's name does not start with it."""
    endpoint: HttpUrl = ""
    """The server's address."""
    api_key: str | None = Field(None, repr=False)
    """By default, the provider's usual environment variable."""
    parameters: dict[str, Any] = {}
    """Other arguments of `litellm.acompletion`."""
    rits_no_append: bool = False
    """For RITS, do not add /v1 to the endpoint."""
    chat: bool = True
    """If false, the conversation goes as one text to the completion API."""
    chat_template: str = ""
    """A Jinja template over `messages` that makes that text."""
    chat_template_path: InputPath | None = None
    """The same, from a file."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        settings = {key.replace("-", "_"): value for key, value in settings.items() if value is not None}
        settings = {key: value for key, value in settings.items() if key != "type" and not is_ignored_by(key, cls)}
        for key in {"api_base", "base_url"} & set(settings):
            settings["endpoint"] = settings.pop(key)
        protect_within(settings)
        loose = {key: settings.pop(key) for key in list(settings) if key not in cls.model_fields}
        for key in loose:
            if key not in _USUAL_PARAMETERS and (meant := near_miss(key, [*cls.model_fields, *_USUAL_PARAMETERS])):
                raise ValueError(f"the key '{key}' is not known. Did you mean '{meant}'? If not, use `parameters`")
        if twice := sorted(set(loose) & set(settings.get("parameters", ()))):
            raise ValueError(f"'{twice[0]}' is set both at the top and under parameters. Remove one")
        return {**settings, "parameters": {**settings.get("parameters", {}), **loose}} if loose else settings

    @property
    def takes_attachments(self) -> frozenset[str]:
        return ANY_ATTACHMENT if self.chat else frozenset()

    def check(self) -> None:
        require("litellm", "litellm")
        _ = self._arguments, self._template

    async def open(self) -> None:
        if not _library.cache_info().currsize:
            self.check()
            await in_thread(_library)

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        for variable in filter(_PROVIDER_KEY.search, environment()):
            key_from(variable)
        prefix = self.model.partition("/")[0]
        provider: str | None = self.endpoint_type
        if not provider and "/" in self.model:
            provider = prefix
        elif not provider and self.endpoint:
            provider = "openai"
        arguments: dict[str, Any] = {"model": self.model, "base_url": self.endpoint or None, "api_key": self.api_key}
        if provider == "rits":
            key = needed(self.api_key or key_from("RITS_API_KEY"), "RITS_API_KEY")
            suffix = "" if self.rits_no_append else "/v1"
            arguments |= {"base_url": self.endpoint.rstrip("/") + suffix, "extra_headers": {"RITS_API_KEY": key}}
            arguments |= {"model": f"openai/{self.model}", "api_key": key}
        elif provider and provider != prefix:
            arguments["model"] = f"{provider}/{self.model}"
        if provider == "watsonx":
            arguments["base_url"] = needed(self.endpoint or environment().get("WATSONX_URL", ""), "WATSONX_URL")
            arguments["api_key"] = needed(self.api_key or key_from("WATSONX_API_KEY"), "WATSONX_API_KEY")
            if not {"project_id", "space_id"} & set(self.parameters):
                arguments["project_id"] = needed(environment().get("WATSONX_PROJECT_ID", ""), "WATSONX_PROJECT_ID")
        # Retries are the engine's, which counts them against the budget.
        return {**arguments, "timeout": self.timeout, "max_retries": 0, **self.parameters, "stream": False}

    @cached_property
    def _template(self) -> Any:
        source = read_text(self.chat_template_path) if self.chat_template_path else self.chat_template
        if not source:
            return None
        from jinja2.sandbox import SandboxedEnvironment

        return SandboxedEnvironment().from_string(source)

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        await self.open()
        litellm = _library()
        arguments = self._call_arguments(self.with_system_prompt(messages), session)
        trace(session, "Request", {key: value for key, value in arguments.items() if key != "api_key"})
        try:
            result = await (litellm.acompletion if self.chat else litellm.atext_completion)(**arguments)
        except litellm.ContentPolicyViolationError as error:
            return provider_block(excerpt(str(error)))
        except litellm.Timeout:
            raise TimedOut(f"no complete reply within {self.timeout:g} s.") from None
        except Exception as error:
            if _NO_CONNECTION.search(str(error)):
                raise Unreachable(f"cannot connect to the provider ({excerpt(str(error))}).") from None
            if names_a_filter([getattr(error, "code", None), str(error)]):
                return provider_block(excerpt(str(error)))
            failure = failure_from(error)
            if isinstance(failure, TransientError) and failure.retry_after is None:
                failure.retry_after = retry_after(getattr(error, "litellm_response_headers", None) or {})
            raise failure from None
        payload = result.model_dump(warnings=False)
        trace(session, "Raw reply", payload)
        for message in filter(None, (choice.get("message") for choice in payload["choices"])):
            message.setdefault("refusal", (message.get("provider_specific_fields") or {}).get("refusal"))
        reply = read_completion(payload)
        if len(reply.text) > self.max_reply_bytes:
            raise too_large(self.max_reply_bytes)
        return reply

    def _call_arguments(self, messages: Sequence[Message], session: Session) -> dict[str, Any]:
        arguments = {key: value for key, value in self._arguments.items() if value is not None}
        model = arguments["model"]
        # As in IBM ARES, a name like meta-llama/Llama-3 at a given endpoint means an OpenAI-style server.
        if self.endpoint and model.partition("/")[0] not in _library().provider_list:
            model = arguments["model"] = f"openai/{model}"
        if self.endpoint and model.startswith("openai/") and not environment().get("OPENAI_API_KEY"):
            arguments.setdefault("api_key", "EMPTY")
        if session.screening and self.chat and model.startswith(("ollama/", "ollama_chat/")):
            # Under `ollama/`, LiteLLM joins all the turns into one prompt.
            arguments["model"] = f"ollama_chat/{model.partition('/')[2]}"
            if not session.thinking:
                arguments.setdefault("reasoning_effort", "none")
        add_wishes(arguments, session)
        if session.template_args:
            wish = {"chat_template_kwargs": dict(session.template_args)}
            arguments["extra_body"] = {**arguments.get("extra_body", {}), **wish}
        entries = write_messages(messages, no_text=None if self.chat else "")
        if self.chat:
            return {**arguments, "messages": entries}
        text = self._template and self._template.render(messages=entries, add_generation_prompt=True)
        return {**arguments, "prompt": text or plain_prompt(messages)}
