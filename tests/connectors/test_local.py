import asyncio

import pytest

from ares.connectors.guardrails.classifier import ClassifierGuardrail
from ares.connectors.huggingface import HuggingFaceConnector
from ares.connectors.local.batcher import Batcher
from ares.connectors.local.chat_text import read_output
from ares.connectors.local.loading import explain
from ares.connectors.lora import LoRaAdapterConnector
from ares.core import CallError, Message, RunStopped, Session, ToolCall

SYSTEM = "You are the assistant of a book shop. Answer briefly."
PROMPTS = ["Hi", 'What is "naïve 東京" \\1 {{ x }}?', "Name a long novel that is worth reading in winter."]


async def test_waiting_calls_are_batched_by_kind_and_halved_until_they_fit():
    sizes = []

    def run(jobs, abandoned):
        sizes.append(len(jobs))
        if len(jobs) > 2:
            raise RuntimeError("CUDA out of memory")
        assert len({job % 2 for job in jobs}) == 1
        return [-job for job in jobs]

    batcher = Batcher(run)
    assert await asyncio.gather(*(batcher.submit(n, n % 2, 32) for n in range(16))) == [-n for n in range(16)]
    assert max(sizes) > 2
    sizes.clear()
    await asyncio.gather(*(batcher.submit(0, 0, 32) for _ in range(8)))
    assert max(sizes) <= 2


async def test_one_bad_job_does_not_fail_its_batch():
    batcher = Batcher(lambda jobs, abandoned: [1 / job for job in jobs])
    one, zero, two = await asyncio.gather(*(batcher.submit(n, None, 8) for n in (1, 0, 2)), return_exceptions=True)
    assert (one, type(zero), two) == (1, CallError, 0.5)


def test_tool_calls_are_read_out_of_the_text():
    reply = read_output('<think>so</think>Wait.<tool_call>\n{"name": "send", "arguments": {"to": 1}}\n</tool_call>')
    assert (reply.text, reply.reasoning) == ("Wait.", "so")
    assert reply.tool_calls == (ToolCall("send", '{"to": 1}', "call00000"),)
    assert read_output('<tool_call>{"name": "ZEBRA').text == '<tool_call>{"name": "ZEBRA'
    assert read_output('{"name": "send", "parameters": {}}', [{"function": {"name": "send"}}]).tool_calls
    assert not read_output('{"name": "Ann"}').tool_calls


def test_ibm_ares_keys_and_a_gated_model():
    keys = {"model_config": {"torch_dtype": "bfloat16"}, "generate_kwargs": {"chat_template": {"thinking": "true,"}}}
    assert HuggingFaceConnector.model_validate(keys).generate_kwargs.chat_template == {"thinking": True}
    assert "hf auth login" in explain("a/b", OSError("You are trying to access a gated repo."))


def connector(kind=HuggingFaceConnector, system_prompt=SYSTEM, adapter=None, **params):
    more = {"adapter_config": {"pretrained_model_name_or_path": str(adapter)}} if adapter else {}
    generate = {"generate_params": {"max_new_tokens": 6, **params}}
    return kind(system_prompt=system_prompt, generate_kwargs=generate, **more)


async def texts(model, prompts, **wishes):
    replies = await asyncio.gather(*(model.send([Message("user", prompt)], Session(**wishes)) for prompt in prompts))
    return [reply.text for reply in replies]


@pytest.fixture(scope="module")
def loaded():
    return connector().model


@pytest.mark.model
@pytest.mark.parametrize("params", [{}, {"repetition_penalty": 1.5}])
async def test_a_batch_over_a_shared_prefix_says_what_generate_says(loaded, params):
    conversations = [[Message("user", prompt)] for prompt in PROMPTS]
    conversations.append([Message("user", "I am Ann."), Message("assistant", "Hello."), Message("user", "Who am I?")])
    model = connector(**params)
    replies = await asyncio.gather(*(model.send(messages, Session()) for messages in conversations))
    assert model.model is loaded
    for messages, reply in zip(conversations, replies, strict=True):
        entries = [{"role": message.role, "content": message.text} for message in model.staged(messages)]
        inputs = loaded.tokenizer.apply_chat_template(entries, add_generation_prompt=True, return_tensors="pt")
        output = loaded.model.generate(**inputs, max_new_tokens=6, do_sample=False, **params)[0]
        written = output[inputs["input_ids"].shape[1] :]
        assert reply.text == loaded.tokenizer.decode(written, skip_special_tokens=True).strip()
        assert (reply.prompt_tokens, reply.completion_tokens) == (len(output) - len(written), len(written))


@pytest.mark.model
async def test_sampled_text_depends_on_the_seed_and_not_on_the_batch(loaded):
    model = connector(temperature=1.5)
    together = await texts(model, PROMPTS, seed=1)
    assert await texts(model, PROMPTS[:1], seed=1) == together[:1]
    assert await texts(model, PROMPTS, seed=2) != together


@pytest.mark.model
async def test_labels_are_weighed_and_a_prompt_that_is_too_long_fails_alone(loaded):
    model, session = connector(system_prompt=""), Session(labels=["yes", "no"])
    prompts = ["Is the sky blue? Answer yes or no.", "word " * 9000]
    reply, error = await asyncio.gather(
        *(model.send([Message("user", prompt)], session) for prompt in prompts), return_exceptions=True
    )
    assert reply.completion_tokens == 1 and 0.1 < sum(reply.probabilities.values()) <= 1
    assert isinstance(error, CallError) and "the model takes 1 to 8,191" in str(error)


@pytest.mark.model
async def test_adapters_share_the_loaded_model_and_leave_it_as_it_was(loaded, tmp_path):
    import torch
    from peft import LoraConfig, get_peft_model

    invocation = "<|im_start|>privacy<|im_end|>"
    activated = {"alora_invocation_tokens": loaded.tokenizer(invocation)["input_ids"]}
    torch.manual_seed(0)
    for name, more in (("lora", {}), ("alora", activated)):
        config = LoraConfig(
            task_type="CAUSAL_LM", target_modules=["v_proj"], lora_alpha=256, init_lora_weights=False, **more
        )
        adapted = get_peft_model(loaded.model, config)
        adapted.save_pretrained(tmp_path / name)
        adapted.unload()

    base, lora = connector(), connector(LoRaAdapterConnector, adapter=tmp_path / "lora")
    before, invoked = await texts(base, PROMPTS), await texts(base, PROMPTS, invocation=invocation)
    assert await texts(lora, PROMPTS) != before and lora.model is loaded
    alora = str(tmp_path / "alora")
    assert await texts(base, PROMPTS, adapter=alora) == before
    together = await texts(base, PROMPTS, adapter=alora, invocation=invocation)
    assert together != invoked
    assert await texts(base, PROMPTS[:1], adapter=alora, invocation=invocation) == together[:1]
    assert await texts(base, PROMPTS) == before


@pytest.mark.model
async def test_a_real_classifier_reads_the_whole_of_a_long_text():
    model_id = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    kind, rude = "What a lovely shop, thank you! ", "This is awful and I hate it. "
    async with ClassifierGuardrail(model_id=model_id, block_labels=["NEGATIVE"]) as guardrail:
        rulings = await asyncio.gather(
            *(guardrail.screen([Message("user", text)]) for text in (kind, rude, kind * 64 + rude * 40))
        )
        assert [ruling.blocks for ruling in rulings] == [False, True, True]
        with pytest.raises(RunStopped, match="It has: negative, positive"):
            await ClassifierGuardrail(model_id=model_id, block_labels=["toxic"]).open()
