"""OpenAI, Azure OpenAI, and any server that speaks their chat API."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from yarl import URL

from ares.connectors.common.keys import needed
from ares.connectors.http.base import HttpConnector
from ares.connectors.http.messages import Request
from ares.connectors.http.urls import HttpUrl
from ares.core import InputError, Message, Session
from ares.wire.chat import add_wishes, write_messages
from ares.wire.failures import Problem
from ares.wire.payloads import encoded

logger = logging.getLogger(__name__)
_OPENAI = "https://api.openai.com/v1"
_USUAL_VARIABLES = ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "")
_LIMITS = ("max_tokens", "max_completion_tokens")
_SAMPLING = ("temperature", "top_p", "seed", "stop", "reasoning_effort")
# What a request can do without. Tools are not among them: a run without its tools would test nothing.
_DISPENSABLE = (*_SAMPLING, "presence_penalty", "frequency_penalty", "stream_options", "chat_template_kwargs")
_UNSUPPORTED = re.compile(
    r"unsupported|not supported?|unrecogni[sz]ed|unknown|unexpected|not (permitted|allowed)", re.I
)


class OpenAIConnector(HttpConnector):
    """A model behind OpenAI's chat API: OpenAI, Azure, vLLM, Ollama, llama.cpp and others."""

    base_url: HttpUrl = _OPENAI
    """The address before /chat/completions. For Azure, the resource's endpoint."""
    model: str = ""
    """The model's name. For Azure, the deployment's."""
    api_key_env_var: str = "OPENAI_API_KEY"
    """The environment variable that holds the key, if one is needed. For Azure, AZURE_OPENAI_API_KEY."""
    api_version: str = ""
    """Azure's API version. Setting it selects Azure's URLs and its api-key header."""
    stream: bool = False
    """Ask for the reply as a stream."""
    max_tokens: int | None = None
    """The longest reply. Sent as max_completion_tokens once the server has refused this name."""
    max_completion_tokens: int | None = None
    """The longest reply with its reasoning, in place of max_tokens."""
    temperature: float | None = None
    """Like every sampling setting, sent only if set."""
    top_p: float | None = None
    """The share of probability that is sampled from."""
    seed: int | None = None
    """The server's sampling seed."""
    stop: str | list[str] | None = None
    """Texts that end the reply."""
    reasoning_effort: str | None = None
    """For reasoning models, such as low."""
    tools: list[dict[str, Any]] = []
    """Tool schemas to offer. Calls are recorded, never run."""
    parameters: dict[str, Any] = {}
    """Any other fields of the request's body."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if "extra_body" in settings:
            settings["parameters"] = settings.pop("extra_body")
        if settings.get("api_version"):
            settings.setdefault("api_key_env_var", "AZURE_OPENAI_API_KEY")
        return super().respell(settings)

    @property
    def address(self) -> str:
        return self.base_url

    @property
    def takes_scene(self) -> bool:
        return True

    def check(self) -> None:
        super().check()
        if self.api_key is None and not self.oauth and self.api_key_env_var not in _USUAL_VARIABLES:
            needed(self.key, self.api_key_env_var)
        if self.base_url == _OPENAI:
            if not self.model:
                raise InputError("the openai connector needs a model, and a base_url unless it is for OpenAI itself.")
            if not (self.oauth or self.header):
                needed(self.key, self.api_key_env_var)

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        while True:
            body = self._body(messages, session)
            response = await self.exchange(partial(self._request, body), session)
            if response.status not in (400, 422) or not self._adapt(body, response.problem):
                break
            await session.resending()
        if not response.ok:
            return self.refused(response)
        reply = self.parse_reply(response)
        return reply.replace(extra={**reply.extra, "adapted": dict(self._adapted)}) if self._adapted else reply

    @cached_property
    def _url(self) -> URL:
        base = URL(self.base_url)
        path = base.path.rstrip("/").removesuffix("/chat/completions")
        if self.api_version and "/deployments/" not in path:
            path = f"{path.removesuffix('/openai')}/openai/deployments/{self.model}"
        url = base.with_path(f"{path}/chat/completions").with_query(base.query)
        return url.update_query({"api-version": self.api_version}) if self.api_version else url

    @cached_property
    def _settings(self) -> dict[str, Any]:
        chosen = {name: getattr(self, name) for name in (*_LIMITS, *_SAMPLING)} | {"model": self.model or None}
        if self.stream:
            chosen |= {"stream": True, "stream_options": {"include_usage": True}}
        chosen = {name: value for name, value in (chosen | self.parameters).items() if value is not None}
        if "max_completion_tokens" in chosen:
            chosen.pop("max_tokens", None)
        return chosen

    @cached_property
    def _adapted(self) -> dict[str, str | None]:
        """The parameters that the server has refused, each with the name that it takes instead, if any."""
        return {}

    def _body(self, messages: Sequence[Message], session: Session) -> dict[str, Any]:
        body = {**self._settings, "messages": write_messages(self.with_system_prompt(messages), no_text=None)}
        add_wishes(body, session, self.tools)
        if session.template_args:
            body["chat_template_kwargs"] = {**body.get("chat_template_kwargs", {}), **session.template_args}
        for name, other in self._adapted.items():
            value = body.pop(name, None)
            if other and value is not None:
                body[other] = value
        return body

    async def _request(self, body: dict[str, Any], key: str) -> Request:
        headers = {"Content-Type": "application/json"}
        if key:
            headers |= {"api-key": key} if self.api_version and not self.oauth else {"Authorization": f"Bearer {key}"}
        for name, value in self.header.items():
            headers.pop(name.title(), None)
            headers[name] = value.replace("$HEADER_TAG", key)
        return Request("POST", self._url, headers, encoded(body))

    def _adapt(self, body: dict[str, Any], problem: Problem) -> bool:
        """Learn from a refusal that names a parameter, and say whether the next request will differ."""
        said = f"{problem.fields.get('param')} {problem.codes} {problem.text}"
        if problem.block or not (_UNSUPPORTED.search(said) or "max_completion_tokens" in said):
            return False
        for name in ("max_tokens", *_DISPENSABLE):
            if name in body and re.search(rf"\b{name}\b", said):
                if name not in self._adapted:
                    other = self._adapted[name] = "max_completion_tokens" if name == "max_tokens" else None
                    change = f"sent as {other}" if other else "left out"
                    logger.warning("%s does not take %s, which is now %s.", self.model or "The server", name, change)
                return True
        return False
