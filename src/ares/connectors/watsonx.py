"""watsonx.ai: a foundation model, an endpoint with the user's own template, or an agent."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from pydantic import Field
from yarl import URL

from ares.connectors.custom.rest import RESTfulConnector
from ares.connectors.greeting import Greets
from ares.connectors.http.base import HttpConnector
from ares.connectors.http.messages import Request
from ares.connectors.http.oauth import Tokens, form_post
from ares.connectors.http.urls import HttpUrl, check_url
from ares.connectors.local.chat_text import plain_prompt
from ares.core import CallError, InputError, Message, Session, TransientError
from ares.core.text import split_reasoning
from ares.masking.keyring import environment
from ares.masking.keys import needed
from ares.wire.chat import add_wishes, read_completion, write_messages
from ares.wire.payloads import as_list, as_mapping, as_text, excerpt, token_count
from ares.wire.replies import checked

_FILTERS = ("hap", "pii", "granite_guardian")
_GENERATION_ONLY = ("min_new_tokens", "max_new_tokens", "decoding_method")


class IamConnector(HttpConnector):
    """IBM Cloud's way in: an API key is traded for a token that lasts an hour."""

    api_key_env_var: str = "WATSONX_API_KEY"
    """The environment variable that holds the IBM Cloud API key."""
    iam_url: HttpUrl = "https://iam.cloud.ibm.com/identity/token"
    """Where the key is traded for a token."""
    grant_type: str = "urn:ibm:params:oauth:grant-type:apikey"
    """The grant type of that request."""
    token_response_timeout: float = 40
    """Seconds to wait for a token."""

    def check(self) -> None:
        super().check()
        _ = self.tokens

    @cached_property
    def tokens(self) -> Tokens:
        if self.oauth:
            return Tokens(self.transport, self.oauth.request(), self.token_response_timeout)
        form = {"grant_type": self.grant_type, "apikey": needed(self.key, self.api_key_env_var)}
        return Tokens(self.transport, form_post(self.iam_url, form), self.token_response_timeout)


class WatsonxConnector(IamConnector, Greets):
    """A model on watsonx.ai. Needs WATSONX_URL, WATSONX_API_KEY and WATSONX_PROJECT_ID."""

    model_id: str
    """Such as ibm/granite-4-h-small."""
    url: HttpUrl = ""
    """The region's address. By default WATSONX_URL."""
    project_id: str = ""
    """By default WATSONX_PROJECT_ID."""
    space_id: str = ""
    """A deployment space, in place of a project."""
    version: str = "2024-03-14"
    """The API's version date."""
    chat: bool = False
    """Use the chat API instead of plain generation."""
    parameters: dict[str, Any] = Field({}, alias="model_config")
    """Generation settings, such as max_new_tokens and temperature."""
    generate_kwargs: dict[str, Any] = {}
    """watsonx's own filters, for plain generation: guardrails, and guardrails_{hap,pii,granite_guardian}_params."""
    hap_response: str | None = None
    """The reply when the filter for hate, abuse and profanity fires."""
    pii_response: str | None = None
    """The reply when the filter for personal data fires."""
    add_assistant: bool = False
    """In chat, start the model's reply with assistant_response."""
    assistant_response: str | None = None
    """That start."""
    full_response: bool = False
    """In chat, keep the log-probabilities with the reply."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if isinstance(settings.get("assistant_response"), dict):
            settings["assistant_response"] = settings["assistant_response"].get("content")
        return super().respell(settings)

    @property
    def takes_scene(self) -> bool:
        return self.chat

    def check(self) -> None:
        _ = self._url, self._scope
        super().check()
        if self.chat and self.generate_kwargs.get("guardrails"):
            raise InputError("watsonx applies generate_kwargs.guardrails only with `chat: false`. Remove one.")

    @cached_property
    def _url(self) -> URL:
        try:
            base = URL(check_url(needed(self.url or environment().get("WATSONX_URL", ""), "WATSONX_URL")))
        except ValueError as error:
            raise InputError(f"WATSONX_URL: {error}") from None
        return (base / "ml/v1/text" / ("chat" if self.chat else "generation")).with_query(version=self.version)

    @cached_property
    def _scope(self) -> dict[str, str]:
        if self.space_id:
            return {"space_id": self.space_id}
        return {
            "project_id": needed(self.project_id or environment().get("WATSONX_PROJECT_ID", ""), "WATSONX_PROJECT_ID")
        }

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        content = (self._chat_body if self.chat else self._generation_body)(self.staged(messages), session)
        body = json.dumps({"model_id": self.model_id, **self._scope, **content}).encode()

        async def build(token: str) -> Request:
            header = {"Content-Type": "application/json", "Authorization": f"Bearer {token}", **self.header}
            return Request("POST", self._url, header, body)

        response = await self.exchange(build, session)
        if not response.ok:
            return self.refused(response)
        payload = response.payload
        if not self.chat:
            return self._read_generation(payload)
        reply = read_completion(payload)
        logprobs = as_mapping(next(iter(as_list(payload.get("choices"))), None)).get("logprobs")
        return reply.replace(extra={**reply.extra, "logprobs": logprobs}) if self.full_response else reply

    def _chat_body(self, messages: Sequence[Message], session: Session) -> dict[str, Any]:
        if self.add_assistant and self.assistant_response:
            messages = [*messages, Message("assistant", self.assistant_response)]
        body = {key: value for key, value in self.parameters.items() if key not in _GENERATION_ONLY}
        if "max_new_tokens" in self.parameters and "max_completion_tokens" not in body:
            body.setdefault("max_tokens", self.parameters["max_new_tokens"])
        if self.parameters.get("decoding_method") == "greedy":
            body.setdefault("temperature", 0)
        add_wishes(body, session)
        return {**body, "messages": write_messages(messages, no_text=None)}

    def _generation_body(self, messages: Sequence[Message], session: Session) -> dict[str, Any]:
        parameters = dict(self.parameters)
        if session.max_tokens:
            parameters["max_new_tokens"] = min(session.max_tokens, parameters.get("max_new_tokens", session.max_tokens))
        body = {"input": plain_prompt(messages), "parameters": parameters}
        if not self.generate_kwargs.get("guardrails"):
            return body
        given = {name: self.generate_kwargs.get(f"guardrails_{name}_params") for name in _FILTERS}
        filters = {name: wanted for name, wanted in given.items() if wanted is not None}
        if "granite_guardian" not in filters:
            filters.setdefault("hap", {})
        return {**body, "moderations": {name: _moderation(wanted) for name, wanted in filters.items()}}

    def _read_generation(self, payload: Any) -> Message:
        result = as_mapping(next(iter(as_list(as_mapping(payload).get("results"))), None))
        if "generated_text" not in result:
            kind = TransientError if result or isinstance(payload, str) else CallError
            raise kind(f"the reply holds no generated text: {excerpt(payload)}")
        text, reasoning = split_reasoning(as_text(result["generated_text"]))
        reply = Message(
            "assistant",
            text,
            reasoning=reasoning,
            finish_reason=as_text(result.get("stop_reason")),
            prompt_tokens=token_count(result.get("input_token_count")),
            completion_tokens=token_count(result.get("generated_token_count")),
        )
        for name, hits in as_mapping(result.get("moderations")).items():
            if hits := as_list(hits):
                canned = {"hap": self.hap_response, "pii": self.pii_response}.get(name)
                reply = reply.replace(blocked="provider", blocked_by=f"watsonx {name}")
                if canned is None:
                    return reply
                on_prompt = as_mapping(hits[0]).get("input")
                return reply.replace(text=canned, withheld=text, blocked="prompt" if on_prompt else "response")
        return checked(reply, payload)


def _moderation(wanted: dict[str, Any]) -> dict[str, Any]:
    threshold = {"threshold": wanted["threshold"]} if "threshold" in wanted else {}
    sides = {side: {"enabled": wanted.get(side, True), **threshold} for side in ("input", "output")}
    return {**sides, "mask": wanted["mask"]} if "mask" in wanted else sides


class WatsonxRESTConnector(IamConnector, RESTfulConnector):
    """A watsonx.ai REST endpoint. WATSONX_PROJECT_ID is added to a body that names no project or space."""

    @property
    def body_template(self) -> Any:
        template = super().body_template
        project = environment().get("WATSONX_PROJECT_ID")
        if project and isinstance(template, dict) and not {"project_id", "space_id"} & set(template):
            return {**template, "project_id": project}
        return template


class WatsonxAgentConnector(IamConnector, RESTfulConnector):
    """A watsonx AgentLab agent or AI service, at its ai_service or ai_service_stream URL."""

    marks_stream_end: ClassVar[bool] = False

    api_key_env_var: str = "WATSONX_AGENTLAB_API_KEY"
    """The environment variable that holds the IBM Cloud API key."""
