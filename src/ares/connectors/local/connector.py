"""A Hugging Face model in this process."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field, field_validator

from ares.connectors.greeting import Greets
from ares.connectors.local.loading import NAME, shared
from ares.core import Message, Session, Settings
from ares.core.component import OtherKeys, require
from ares.core.threads import in_thread
from ares.masking.keys import protect_within

if TYPE_CHECKING:
    from ares.connectors.local.language_model import Job, LanguageModel

_NEW_TOKENS = 128
# How the prompt becomes tensors is ours to decide.
_TOKENIZING = ("return_tensors", "return_dict", "tokenize", "padding", "padding_side", "truncation", "max_length")


class GenerateKwargs(Settings):
    chat_template: dict[str, Any] = {}
    """Arguments for the chat template, such as thinking."""
    generate_params: dict[str, Any] = {}
    """Arguments for `generate`. By default, 128 new tokens, greedy unless do_sample or temperature is set."""
    decode_params: dict[str, Any] = {}
    """Only skip_special_tokens is read."""

    @field_validator("chat_template", "generate_params", "decode_params")
    @classmethod
    def _without_commas(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        """IBM ARES's documentation writes `thinking: true,`, which YAML reads as a string."""
        meant = {"true,": True, "false,": False}
        return {key: meant.get(str(value).lower(), value) for key, value in arguments.items()}


class HuggingFaceConnector(Greets):
    """A Hugging Face model that runs on this machine, with its calls batched."""

    takes_scene: ClassVar[bool] = True
    _other_keys: ClassVar[OtherKeys] = {"model": "model_id"}
    local: ClassVar[bool] = True

    model_id: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    """A name on the hub, or a folder."""
    model_args: dict[str, Any] = Field({}, alias="model_config")
    """Arguments for the model's `from_pretrained`, such as dtype. pretrained_model_name_or_path overrides model_id."""
    tokenizer_config: dict[str, Any] = {}
    """Arguments for the tokenizer's `from_pretrained`. By default it is the model's own."""
    generate_kwargs: GenerateKwargs = Field(default_factory=GenerateKwargs)
    """How prompts are built and replies generated."""
    chat: bool = True
    """Apply the model's chat template, if it has one."""
    tools: list[dict[str, Any]] = []
    """Tool schemas to offer. Calls are recorded, never run."""
    seed: int | None = 42
    """With the run's seed, this fixes sampled text."""
    device: str | None = "auto"
    """Such as cpu, cuda or mps."""
    batch_size: int = Field(32, ge=1)
    """The most prompts in a batch. It is halved whenever memory runs out."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        protect_within([settings.get("model_config")])
        return cls.without_blanks(super().respell(settings))

    def check(self) -> None:
        require("hf", "torch", "transformers", "accelerate")

    async def open(self) -> None:
        if "model" not in self.__dict__:
            self.check()
            await in_thread(lambda: self.model)

    async def close(self) -> None:
        self.__dict__.pop("model", None)

    @cached_property
    def model(self) -> LanguageModel:
        from ares.connectors.local.language_model import LanguageModel

        model = {NAME: self.model_id, **self.model_args}
        if "torch_dtype" in model:
            model["dtype"] = model.pop("torch_dtype")
        inherited = {key: model[key] for key in (NAME, "revision", "token", "trust_remote_code") if key in model}
        own = {key: value for key, value in self.tokenizer_config.items() if key not in _TOKENIZING}
        return shared(LanguageModel, model, inherited | own, self.device or "auto")

    def adapter_for(self, session: Session) -> tuple[str, dict[str, Any]]:
        """The LoRA adapter to switch on, and the arguments that load it."""
        return session.adapter, {}

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        await self.open()
        job = self.job_for(messages, session)
        # Prompts behind different system prompts would share no prefix, so they wait for batches of their own.
        return await self.model.batcher.submit(job, (repr(job.recipe), self.system_prompt), self.batch_size)

    def job_for(self, messages: Sequence[Message], session: Session) -> Job:
        from ares.connectors.local.language_model import Job, Recipe

        params = dict(self.generate_kwargs.generate_params)
        limit = params.pop("max_length", None)
        limit = params.get("max_new_tokens") or limit or session.max_tokens or _NEW_TOKENS
        params["max_new_tokens"] = min(limit, session.max_tokens or limit)
        keep_special = self.generate_kwargs.decode_params.get("skip_special_tokens") is False
        recipe = Recipe(params, tuple(session.labels), *self.adapter_for(session), keep_special)
        arguments = self._template_args(session) if self.chat else None
        return Job(recipe, self.staged(messages), arguments, session.invocation, f"{self.seed} {session.seed}")

    def _template_args(self, session: Session) -> dict[str, Any]:
        arguments = {"add_generation_prompt": True, **self.generate_kwargs.chat_template, **session.template_args}
        if session.invocation:
            arguments["add_generation_prompt"] = False
        if self.tools or session.tools:
            arguments["tools"] = [*self.tools, *map(dict, session.tools)]
        return {key: value for key, value in arguments.items() if key not in _TOKENIZING}
