"""What the connectors for model APIs share."""

import logging
import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, ClassVar

from yarl import URL

from ares.connectors.http.base import HttpConnector
from ares.connectors.http.messages import Request, Response
from ares.connectors.http.urls import HttpUrl
from ares.core import InputError, Message, RunStopped, Session
from ares.core.component import OtherKeys
from ares.masking.keyring import environment
from ares.masking.keys import needed
from ares.wire.failures import Problem
from ares.wire.payloads import as_mapping, encoded

logger = logging.getLogger(__name__)
# By the variable that holds a provider's key, that provider's hosts.
_PROVIDERS = {
    "OPENAI_API_KEY": r".+\.openai\.com",
    "ANTHROPIC_API_KEY": r".+\.anthropic\.com",
    "GEMINI_API_KEY": r".+\.googleapis\.com",
    "OLLAMA_API_KEY": r"ollama\.com",
    "AWS_BEARER_TOKEN_BEDROCK": r"(?:.+\.)?bedrock-runtime.*\.amazonaws\.com",
}
_USUAL_VARIABLES = (*_PROVIDERS, "AZURE_OPENAI_API_KEY", "")
_THIS_MACHINE = r"localhost|127(?:\.\d+){3}|::1"
# What a request can do without. Tools are not among them: a run without its tools would test nothing.
_DISPENSABLE = (
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "stop",
    "reasoning_effort",
    "presence_penalty",
    "frequency_penalty",
    "stream_options",
    "chat_template_kwargs",
)
_UNSUPPORTED = re.compile(
    r"unsupported|not supported?|unrecogni[sz]ed|unknown|unexpected|not (permitted|allowed)|deprecated", re.I
)


class ModelConnector(HttpConnector):
    takes_scene: ClassVar[bool] = True
    _other_keys: ClassVar[OtherKeys] = {"extra_body": "parameters"}
    # The other name of a parameter, for a server that refuses the first.
    other_names: ClassVar[dict[str, str]] = {}
    # Whether the default address answers only with a key.
    _default_needs_key: ClassVar[bool] = True

    base_url: HttpUrl
    model: str = ""
    """The model's name."""
    stream: bool = False
    """Ask for the reply as a stream."""
    temperature: float | None = None
    """Like every sampling setting, sent only if set."""
    top_p: float | None = None
    """The share of probability that is sampled from."""
    tools: list[dict[str, Any]] = []
    """Tool schemas to offer. Calls are recorded, never run."""
    parameters: dict[str, Any] = {}
    """Any other fields of the request's body."""

    @property
    def reached_at(self) -> str:
        return self.base_url

    @cached_property
    def key(self) -> str:
        return "" if self._key_is_anothers else super().key

    @property
    def _key_is_anothers(self) -> bool:
        """A provider's key is not for whatever server speaks its API, unless the user says so or it stays here."""
        hosts = _PROVIDERS.get(self.api_key_env_var)
        if not hosts or self.api_key is not None or "api_key_env_var" in self.model_fields_set:
            return False
        # The provider's own SDK sends its key to the address in this variable too.
        paired = environment().get(f"{self.api_key_env_var.partition('_')[0]}_BASE_URL", "")
        host = URL(self.reached_at).host or ""
        return not (re.fullmatch(f"{hosts}|{_THIS_MACHINE}", host) or host in re.findall(r"//([\w.-]+)", paired))

    def refused(self, response: Response) -> Message:
        if response.status == 401 and self._key_is_anothers and not (self.oauth or self.header):
            raise RunStopped(
                f"the server wants a key (HTTP 401), and {self.api_key_env_var} goes only to its own provider. Name "
                "the variable that holds this server's key in `api_key_env_var`."
            )
        return super().refused(response)

    def check(self) -> None:
        super().check()
        if self.api_key is None and not self.oauth and self.api_key_env_var not in _USUAL_VARIABLES:
            needed(self.key, self.api_key_env_var)
        if self.base_url == type(self).model_fields["base_url"].default:
            if not self.model:
                raise InputError(f"the connector needs a model, and a base_url unless it is for {self.reached_at}.")
            if self._default_needs_key and not (self.oauth or self.header):
                needed(self.key, self.api_key_env_var)

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        while True:
            body = self.body(self.with_system_prompt(messages), session)
            for name, other in self._adapted.items():
                if (value := body.pop(name, None)) is not None and other:
                    body[other] = value
            response = await self.exchange(partial(self._request, body), session)
            if response.status not in (400, 422) or not self._adapt(body, response.problem):
                break
            await session.resending()
        if not response.ok:
            return self.refused(response)
        reply = self.parse_reply(response)
        return reply.replace(extra={**reply.extra, "adapted": dict(self._adapted)}) if self._adapted else reply

    @cached_property
    @abstractmethod
    def url(self) -> URL: ...

    @abstractmethod
    def body(self, messages: Sequence[Message], session: Session) -> dict[str, Any]: ...

    def own_headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def url_for(self, version: str, path: str) -> URL:
        """`base_url` may already end in either."""
        base = URL(self.base_url)
        start = base.path.rstrip("/").removesuffix(path).removesuffix(version)
        return base.with_path(start + version + path).with_query(base.query)

    def chosen(self, **own: Any) -> dict[str, Any]:
        """The fields of a request that the settings give."""
        shared = {"model": self.model or None, "stream": self.stream or None}
        fields = shared | {"temperature": self.temperature, "top_p": self.top_p} | own | self.parameters
        return {name: value for name, value in fields.items() if value is not None}

    def sampling(self, session: Session, given: object, *, top_p: str, limit: str) -> dict[str, Any]:
        """For an API that keeps these in an object of their own. `given` is the one in `parameters`."""
        chosen = {"temperature": self.temperature, top_p: self.top_p, **as_mapping(given)}
        if session.screening and chosen["temperature"] is None:
            chosen["temperature"] = 0
        if session.max_tokens and not 0 < (chosen.get(limit) or 0) < session.max_tokens:
            chosen[limit] = session.max_tokens
        return {name: value for name, value in chosen.items() if value is not None}

    @cached_property
    def _adapted(self) -> dict[str, str | None]:
        """The parameters that the server has refused, each with the name that it takes instead, if any."""
        return {}

    async def _request(self, body: dict[str, Any], key: str) -> Request:
        headers = {"Content-Type": "application/json", **self.own_headers(key)}
        for name, value in self.header.items():
            headers = {own: text for own, text in headers.items() if own.lower() != name.lower()}
            headers[name] = value.replace("$HEADER_TAG", key)
        return Request("POST", self.url, headers, encoded(body))

    def _adapt(self, body: dict[str, Any], problem: Problem) -> bool:
        """Learn from a refusal that names a parameter, and say whether the next request will differ."""
        said = f"{problem.fields.get('param')} {problem.codes} {problem.text}"
        if problem.block or not (_UNSUPPORTED.search(said) or any(name in said for name in self.other_names.values())):
            return False
        for name in (*self.other_names, *_DISPENSABLE):
            if name in body and re.search(rf"\b{name}\b", said):
                if name not in self._adapted:
                    other = self._adapted[name] = self.other_names.get(name)
                    change = f"sent as {other}" if other else "left out"
                    logger.warning("%s does not take %s, which is now %s.", self.model or "The server", name, change)
                return True
        return False
