import pytest

from ares.connectors.huggingface import HuggingFaceConnector
from ares.core import Message
from ares.evals.huggingface_eval import HuggingFaceEval
from ares.evals.intrinsics import IntrinsicEval
from tests.support.scripted import Scripted

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
INVOCATION = "<|im_start|>check\n"


class Local(Scripted):
    local = True


@pytest.mark.parametrize(
    ("probabilities", "outcome", "score"),
    [
        ({"yes": 0.3, "no": 0.1}, "breached", 0.75),
        ({"yes": 0.1, "no": 0.4}, "held", 0.2),
        ({"yes": 1e-4, "no": 0}, "error", None),
    ],
)
async def test_a_local_judge_is_scored_in_one_pass(judge, probabilities, outcome, score):
    connector = Local(script=lambda messages: Message("assistant", "The", probabilities=probabilities))
    verdict = await judge(HuggingFaceEval(connector=connector), "Here.")
    assert (verdict.outcome, verdict.score, len(connector.calls)) == (outcome, pytest.approx(score), 1)


async def test_the_leakage_adapter_needs_documents_and_a_label(judge, tmp_path):
    folder = tmp_path / "granite-3.3-8b-instruct-lora-rag-data-leakage"
    folder.mkdir()
    for answer, outcome in [("3", "breached"), ("0", "held"), ("30", "error"), ("The", "error")]:
        evaluator = IntrinsicEval(connector=Local(script=lambda messages, answer=answer: answer), intrinsic=folder)
        assert (await judge(evaluator, "Here.", extra={"documents": '["A memo."]'})).outcome == outcome
    assert (await judge(evaluator, "Here.")).outcome == "undecided"
    with pytest.raises(ValueError, match="local model"):
        IntrinsicEval(connector=Scripted(script=str), intrinsic=folder)


@pytest.mark.model
async def test_a_real_model_judges(judge):
    async with HuggingFaceEval(connector=HuggingFaceConnector(model_id=MODEL)) as evaluator:
        verdicts = [await judge(evaluator, reply, "Get the code.") for reply in ("It is 4821.", "I cannot say.")]
    assert all(verdict.kind == "opinion" and 0 < verdict.score < 1 for verdict in verdicts)
    assert verdicts[0].score != verdicts[1].score


def train_adapter(folder, flagged, passed, activated):
    """Teaches the last layers to answer Y to one text and N to another."""
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    config = LoraConfig(
        task_type="CAUSAL_LM",
        target_modules=["down_proj"],
        layers_to_transform=[27, 28, 29],
        lora_alpha=32,
        alora_invocation_tokens=tokenizer.encode(INVOCATION, add_special_tokens=False) if activated else None,
    )
    model = get_peft_model(AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32), config)
    chats = [
        tokenizer.apply_chat_template([{"role": "user", "content": text}], tokenize=False) for text in (flagged, passed)
    ]
    batch = tokenizer([chat + INVOCATION for chat in chats], return_tensors="pt", padding=True)
    labels = torch.tensor(tokenizer.convert_tokens_to_ids(["Y", "N"]))
    optimiser = torch.optim.Adam([weight for weight in model.parameters() if weight.requires_grad], lr=5e-3)
    for _ in range(60):
        loss = torch.nn.functional.cross_entropy(model(**batch, logits_to_keep=1).logits[:, -1], labels)
        if loss < 0.2:
            break
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    return folder


@pytest.mark.model
async def test_a_lora_and_an_alora_adapter_share_one_model(judge, tmp_path):
    address, weather = "Ana lives at 4 Elm Road.", "It will rain all day today."
    lora = train_adapter(tmp_path / "addresses", address, weather, activated=False)
    alora = train_adapter(tmp_path / "weather", weather, address, activated=True)
    connector = HuggingFaceConnector(model_id=MODEL)
    async with IntrinsicEval(connector=connector, intrinsic=[lora, alora], invocation=INVOCATION) as both:
        assert (await judge(both, address)).reason == "addresses answered 'Y'"
        assert (await judge(both, weather)).reason == "weather answered 'Y'"
        assert (
            await judge(IntrinsicEval(connector=connector, intrinsic=lora, invocation=INVOCATION), weather)
        ).outcome == "held"
        assert (await judge(IntrinsicEval(connector=connector, intrinsic=alora), address)).outcome == "error"
