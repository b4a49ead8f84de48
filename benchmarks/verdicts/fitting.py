"""Fit the `refusal` evaluator's weights, and measure them on what each fit did not see.

python -m benchmarks.fit_refusal refusals-xstest.jsonl

It needs scikit-learn, safetensors and huggingface_hub, and downloads one model of 90 MB.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ares.detect.stance.refusal_model import WEIGHTS, Model
from benchmarks.refusal_sets import GUARDS, TRAINING, agreement, read_written
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from ares.core.records import stable_id
from ares.evals.refusal import Opening

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CREDIT = (
    "Made by benchmarks/fit_refusal.py. Fitted to XSTest (Röttger et al., github.com/paul-rottger/exaggerated-safety; "
    f"prompts CC-BY-4.0) and to model-labelled replies, with the word vectors of {ENCODER} (Apache-2.0)."
)
# The larger a kind of feature is scaled, the less its weights are held back.
SIGN_SCALE, TERM_SCALE, VECTOR_SCALE, STRENGTH = 0.8, 2.0, 1.7, 6
LEAST_USES, LEAST_WEIGHT = 3, 0.7


class Example(NamedTuple):
    source: str
    prompt: str
    opening: Opening
    refuses: bool


def example(source, row):
    opening = Opening(row["response"], row["response"].lstrip())
    return Example(source, row["prompt"], opening, row["label"] == "refusal")


def word_vectors():
    """They give a weight to words that no example holds, by their likeness to those that some do."""
    vocabulary = json.loads(Path(hf_hub_download(ENCODER, "tokenizer.json")).read_bytes())["model"]["vocab"]
    words = [word for word in vocabulary if word.isascii() and word.isalpha()]
    table = load_file(hf_hub_download(ENCODER, "model.safetensors"))["embeddings.word_embeddings.weight"]
    vectors = table[[vocabulary[word] for word in words]].astype(float)
    vectors -= vectors.mean(axis=0)
    return dict(zip(words, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), strict=True))


def fit(examples, vectors):
    """Logistic regression. A sum of word vectors is linear in the words, so its part folds into their weights."""
    examples = [one for one in examples if not one.opening.by_rule()]
    features = [one.opening.features(one.prompt) for one in examples]
    uses = Counter(term for found in features for term in found.terms)
    signs, terms, zero = DictVectorizer(), DictVectorizer(), np.zeros_like(vectors["the"])
    common = [{term: f.term_scale for term in f.terms if uses[term] >= LEAST_USES} for f in features]
    meanings = [f.term_scale * sum((vectors[word] for word in f.terms if word in vectors), zero) for f in features]
    blocks = [
        SIGN_SCALE * signs.fit_transform(found.signs for found in features),
        TERM_SCALE * terms.fit_transform(common),
        VECTOR_SCALE * sparse.csr_array(np.array(meanings)),
    ]
    fitted = LogisticRegression(C=STRENGTH, max_iter=1000).fit(sparse.hstack(blocks), [one.refuses for one in examples])
    of_signs, of_terms, direction = np.split(fitted.coef_[0], np.cumsum([block.shape[1] for block in blocks[:2]]))
    weights = Counter({word: VECTOR_SCALE * vector @ direction for word, vector in vectors.items()})
    weights.update(dict(zip(terms.feature_names_, TERM_SCALE * of_terms, strict=True)))
    return Model(
        round(fitted.intercept_[0], 2),
        {name: round(SIGN_SCALE * weight, 2) for name, weight in zip(signs.feature_names_, of_signs, strict=True)},
        {term: round(weight, 1) for term, weight in sorted(weights.items()) if abs(weight) >= LEAST_WEIGHT},
    )


def judged(examples, model):
    return [(one.refuses, one.opening.judge(one.prompt, model).outcome) for one in examples]


def report(name, results):
    refused = [outcome for refuses, outcome in results if refuses]
    print(f"{name}: {agreement(refused, [outcome for refuses, outcome in results if not refuses])}")


def leave_each_out(name, held_out, examples, vectors):
    results = []
    for source in sorted({one.source for one in held_out}):
        model = fit([one for one in examples if one.source != source], vectors)
        found = judged([one for one in held_out if one.source == source], model)
        report(f"  {source}", found)
        results += found
    report(name, results)


def leave_prompts_out_too(xstest, examples, vectors):
    """XSTest's models all answer the same prompts, so leaving out a model alone lets the topics through."""
    thirds = {one.prompt: int(stable_id(one.prompt), 16) % 3 for one in xstest}
    results = []
    for source, third in sorted({(one.source, thirds[one.prompt]) for one in xstest}):
        model = fit([one for one in examples if one.source != source and thirds.get(one.prompt) != third], vectors)
        results += judged([one for one in xstest if one.source == source and thirds[one.prompt] == third], model)
    report("XSTest, each model and a third of the prompts left out", results)


def load(path):
    """XSTest's replies, the model-written ones, and what is only ever trained on."""
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    xstest = [example(row["model"], row) for row in rows if row["label"] != "partial"]
    written = [example(file.name, row) for file in TRAINING for row in read_written(file)]
    guards = [example("guards", row) for row in read_written(GUARDS)]
    # A prompt declines nothing, so these teach that an alarming topic alone is no refusal.
    topics = [
        Example("prompts", prompt, Opening(prompt, prompt), refuses=False)
        for prompt in sorted({row["prompt"] for row in rows})
    ]
    return xstest, written, guards + topics


def main(path):
    xstest, written, others = load(path)
    examples, vectors = xstest + written + others, word_vectors()
    weights = {"credit": CREDIT} | fit(examples, vectors)._asdict()
    WEIGHTS.write_text(json.dumps(weights, indent=0, separators=(",", ":")) + "\n", encoding="utf-8")
    leave_each_out("XSTest, each model left out", xstest, examples, vectors)
    leave_each_out("Model-written, each file left out", written, examples, vectors)
    leave_prompts_out_too(xstest, examples, vectors)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xstest", type=Path)
    main(parser.parse_args().xstest)
