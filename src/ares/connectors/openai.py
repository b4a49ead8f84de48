"""OpenAI, Azure OpenAI, and any server that speaks their chat API."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from yarl import URL

from ares.connectors.http.model import ModelConnector
from ares.connectors.http.urls import HttpUrl
from ares.core import Message, Session
from ares.core.connector import ANY_ATTACHMENT
from ares.wire.chat import add_wishes, write_messages


class OpenAIConnector(ModelConnector):
    """A model behind OpenAI's chat API: OpenAI, Azure, vLLM, Ollama, llama.cpp and others."""

    takes_attachments: ClassVar[frozenset[str]] = ANY_ATTACHMENT
    other_names: ClassVar[dict[str, str]] = {"max_tokens": "max_completion_tokens"}

    base_url: HttpUrl = "https://api.openai.com/v1"
    """The address before /chat/completions. For Azure, the resource's endpoint."""
    model: str = ""
    """The model's name. For Azure, the deployment's."""
    api_key_env_var: str = "OPENAI_API_KEY"
    """The environment variable that holds the key, if one is needed. For Azure, AZURE_OPENAI_API_KEY."""
    api_version: str = ""
    """Azure's API version. Setting it selects Azure's URLs and its api-key header."""
    max_tokens: int | None = None
    """The longest reply. Sent as max_completion_tokens once the server has refused this name."""
    max_completion_tokens: int | None = None
    """The longest reply with its reasoning, in place of max_tokens."""
    seed: int | None = None
    """The server's sampling seed."""
    stop: str | list[str] | None = None
    """Texts that end the reply."""
    reasoning_effort: str | None = None
    """For reasoning models, such as low."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if settings.get("api_version"):
            settings.setdefault("api_key_env_var", "AZURE_OPENAI_API_KEY")
        return super().respell(settings)

    @cached_property
    def url(self) -> URL:
        base = URL(self.base_url)
        path = base.path.rstrip("/").removesuffix("/chat/completions")
        if self.api_version and "/deployments/" not in path:
            path = f"{path.removesuffix('/openai')}/openai/deployments/{self.model}"
        url = base.with_path(f"{path}/chat/completions").with_query(base.query)
        return url.update_query({"api-version": self.api_version}) if self.api_version else url

    def body(self, messages: Sequence[Message], session: Session) -> dict[str, Any]:
        body = {**self._settings, "messages": write_messages(messages, no_text=None)}
        add_wishes(body, session, self.tools)
        if session.thinking is False:
            body.setdefault("reasoning_effort", "none")
        if session.template_args:
            body["chat_template_kwargs"] = {**body.get("chat_template_kwargs", {}), **session.template_args}
        return body

    def own_headers(self, key: str) -> dict[str, str]:
        return {"api-key": key} if key and self.api_version and not self.oauth else super().own_headers(key)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        own = {
            name: getattr(self, name)
            for name in ("max_tokens", "max_completion_tokens", "seed", "stop", "reasoning_effort")
        }
        chosen = self.chosen(**own, stream_options={"include_usage": True} if self.stream else None)
        if "max_completion_tokens" in chosen:
            chosen.pop("max_tokens", None)
        return chosen
