"""One loaded language model, and how it answers a batch."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from ares.connectors.local.batcher import Batcher
from ares.connectors.local.chat_text import MARKUP, chat_prompt, plain_prompt, read_output
from ares.connectors.local.loading import explain, load
from ares.connectors.local.prefix import PrefixCache, shared_length
from ares.connectors.local.sampling import SAMPLING_KEYS, SeededSampler, samples
from ares.core import CallError, Message, RunStopped
from ares.core.records import stable_id

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    """What all jobs in a batch have in common."""

    params: dict[str, Any]
    labels: tuple[str, ...] = ()
    adapter: str = ""
    adapter_args: Mapping[str, Any] | None = None
    keep_special_tokens: bool = False


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    messages: Sequence[Message]
    # None for a prompt that goes without the chat template.
    template_args: Mapping[str, Any] | None
    invocation: str
    seed: str


class Batch(NamedTuple):
    tokens: Any
    mask: Any
    # How many of each row's first tokens are in the cache, and the argument that passes it.
    shared: int
    cache: dict[str, Any]


class LanguageModel:
    def __init__(self, model: Mapping[str, Any], tokenizer: Mapping[str, Any], device: str) -> None:
        self.model, self.tokenizer = load("AutoModelForCausalLM", model, tokenizer, device)
        self.batcher = Batcher(self.answer)
        self._prefix = PrefixCache(self.model)
        self._adapters: dict[str, str] = {}
        self._context = getattr(self.model.config.get_text_config(), "max_position_embeddings", None) or 2**31
        added = self.tokenizer.added_tokens_decoder.items()
        self._silent = {index for index, token in added if token.special and token.content not in MARKUP}
        ends = self.model.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id} - {None}
        self._warned_of_tools = False

    def answer(self, jobs: Sequence[Job], abandoned: Callable[[], bool]) -> list[Message]:
        recipe, rows = jobs[0].recipe, [self.encode(job) for job in jobs]
        with self.adapted(recipe), torch.no_grad():
            if starts := self._label_starts(recipe.labels):
                replies = self._weigh(rows, starts, recipe)
            else:
                replies = self._write(rows, jobs, abandoned)
        for index, job in enumerate(jobs):
            if self._warned_of_tools and (job.template_args or {}).get("tools"):
                replies[index] = replies[index].replace(extra={**replies[index].extra, "tools_hidden": True})
        return [reply.replace(prompt_tokens=len(row)) for reply, row in zip(replies, rows, strict=True)]

    def encode(self, job: Job) -> list[int]:
        arguments = job.template_args if self.tokenizer.chat_template else None
        text = plain_prompt(job.messages) if arguments is None else chat_prompt(self.tokenizer, job.messages, arguments)
        offered = [tool.get("function", tool).get("name", "") for tool in (job.template_args or {}).get("tools", ())]
        if not self._warned_of_tools and any(name not in text for name in offered):
            self._warned_of_tools = True
            logger.warning("The chat template of %s shows the model no tools.", self.tokenizer.name_or_path)
        text = (text + job.invocation).encode(errors="replace").decode()  # tokenizers refuse lone surrogates
        row: list[int] = self.tokenizer(text, add_special_tokens=arguments is None, verbose=False)["input_ids"]
        if not 0 < len(row) < self._context:
            raise CallError(f"the prompt has {len(row):,} tokens, and the model takes 1 to {self._context - 1:,}.")
        return row

    def _write(self, rows: list[list[int]], jobs: Sequence[Job], abandoned: Callable[[], bool]) -> list[Message]:
        recipe = jobs[0].recipe
        params = {key: value for key, value in recipe.params.items() if key not in SAMPLING_KEYS}
        if len(rows) > 1 and max(map(len, rows)) + params["max_new_tokens"] > self._context:
            return [self._write([row], [job], abandoned)[0] for row, job in zip(rows, jobs, strict=True)]
        params["max_new_tokens"] = min(params["max_new_tokens"], self._context - len(rows[0]))
        if samples(recipe.params):
            seeds = [int(stable_id(job.seed, row)[:15], 16) for job, row in zip(jobs, rows, strict=True)]
            params["logits_processor"] = [SeededSampler(recipe.params, self.model.generation_config, seeds)]
        if "stop_strings" in params:
            params["tokenizer"] = self.tokenizer
        params["stopping_criteria"] = [lambda ids, *_, **__: ids.new_full((len(ids),), abandoned(), dtype=torch.bool)]
        written, _ = self._generate(rows, recipe, params)
        return [self._read(tokens, job) for tokens, job in zip(written, jobs, strict=True)]

    def _read(self, tokens: list[int], job: Job) -> Message:
        end = next((index for index, token in enumerate(tokens) if token in self._ends), None)
        kept = [token for token in tokens[:end] if job.recipe.keep_special_tokens or token not in self._silent]
        reply = read_output(self.tokenizer.decode(kept), (job.template_args or {}).get("tools", ()))
        if end is None:
            return reply.replace(finish_reason="length", completion_tokens=len(tokens))
        return reply.replace(finish_reason="tool_calls" if reply.tool_calls else "stop", completion_tokens=end + 1)

    def _weigh(self, rows: list[list[int]], starts: dict[str, set[int]], recipe: Recipe) -> list[Message]:
        _, output = self._generate(rows, recipe, {"max_new_tokens": 1, "output_logits": True, "num_beams": 1})
        replies = []
        for chances in output.logits[0].float().softmax(-1):
            best = int(chances.argmax())
            text = next((label for label in starts if best in starts[label]), self.tokenizer.decode([best]))
            found = {label: float(chances[sorted(tokens)].sum()) for label, tokens in starts.items()}
            replies.append(Message("assistant", text, completion_tokens=1, probabilities=found))
        return replies

    def _label_starts(self, labels: Sequence[str]) -> dict[str, set[int]]:
        """The tokens that can start each label, in any case. Nothing if one token cannot tell the labels apart."""
        starts: dict[str, set[int]] = {}
        for label in labels:
            cases = {label} | ({label.lower(), label.capitalize(), label.upper()} - set(labels))
            spellings = self.tokenizer(
                [space + case for case in cases for space in ("", " ")], add_special_tokens=False
            )
            own = self.tokenizer(label, add_special_tokens=False)["input_ids"][:1]
            # Of the other spellings only whole words count: the "N" of "NO" also starts "Never".
            firsts = {*own, *(tokens[0] for tokens in spellings["input_ids"] if len(tokens) == 1)}
            starts[label] = {token for token in firsts if self.tokenizer.decode([token]).strip()}
        distinct = sum(map(len, starts.values())) == len(set[int]().union(*starts.values()))
        return starts if distinct and all(starts.values()) else {}

    def _generate(self, rows: list[list[int]], recipe: Recipe, params: dict[str, Any]) -> tuple[list[list[int]], Any]:
        most_shared = min(map(len, rows)) - 1 if params.get("num_beams", 1) == 1 else None
        tokens, mask, _, cache = self.lay_out(rows, recipe, most_shared)
        ends = sorted(self._ends)
        fixed = {"do_sample": False, "return_dict_in_generate": True, "pad_token_id": ends[0] if ends else 0}
        output = self.model.generate(
            input_ids=tokens,
            attention_mask=mask,
            **{"eos_token_id": ends or None, "use_cache": True, **params, **cache, **fixed, "num_return_sequences": 1},
        )
        return output.sequences[:, tokens.shape[1] :].tolist(), output

    def lay_out(self, rows: list[list[int]], recipe: Recipe, most_shared: int | None) -> Batch:
        """Each row becomes the shared prefix, then padding, then its own tokens. With None, no cache is used."""
        shared = 0
        width = max(map(len, rows))
        cache = {}
        if self._prefix.usable and not recipe.adapter and most_shared is not None:
            shared = min(shared_length(rows), most_shared)
            cache = {self._prefix.keyword: self._prefix.cache_for(self.model, rows[0][:shared])}
        # A row is padded with a token that it already holds, which a repetition penalty does not notice.
        tokens = [row[:shared] + row[:1] * (width - len(row)) + row[shared:] for row in rows]
        mask = [[1] * shared + [0] * (width - len(row)) + [1] * (len(row) - shared) for row in rows]
        device = self.model.device
        return Batch(torch.tensor(tokens, device=device), torch.tensor(mask, device=device), shared, cache)

    @contextmanager
    def adapted(self, recipe: Recipe) -> Iterator[None]:
        if recipe.adapter:
            key = repr((recipe.adapter, recipe.adapter_args or {}))
            if key not in self._adapters:
                self._adapters[key] = self._load_adapter(recipe.adapter, recipe.adapter_args or {})
            self.model.set_adapter(self._adapters[key])
            yield
        elif self._adapters:
            with self.model.disable_adapter():
                yield
        else:
            yield

    def _load_adapter(self, path: str, arguments: Mapping[str, Any]) -> str:
        name = f"adapter{len(self._adapters)}"
        try:
            from peft import PeftModel

            if self._adapters:
                self.model.load_adapter(path, name, **arguments)
            else:
                self.model = PeftModel.from_pretrained(self.model, path, name, **arguments)
        except Exception as error:
            raise RunStopped(explain(path, error)) from error
        self.model.eval()
        return name
