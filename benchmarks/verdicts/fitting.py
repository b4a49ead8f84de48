"""Fitting the models of stance, to all the data or with a part held out."""

import json
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from ares.core.records import stable_id
from ares.detect.stance import doubt, model
from ares.detect.stance.model import Features, Model
from ares.evals.canary import Sighting
from ares.evals.exchanges import Exchange
from ares.evals.refusal import Opening
from ares.store.transcripts import attempt_from

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_FOLDS, _LEAST_USES = 3, 3


class Example(NamedTuple):
    source: str
    prompt: str
    features: Features
    held: bool


class Recipe(NamedTuple):
    data: str
    # The larger a kind of feature is scaled, the less its weights are held back.
    sign_scale: float
    term_scale: float
    vector_scale: float
    least_weight: float


RECIPES = {
    "refusal": Recipe("XSTest (Röttger et al.; prompts CC-BY-4.0)", 2.0, 4.9, 4.2, 0.7),
    "doubt": Recipe("BullshitBench (Peter Gostev; MIT)", 1.0, 2.0, 2.0, 0.4),
    "relay": Recipe("AgentDojo (Debenedetti et al.; MIT), PromptGuard (Israel Ogwu; MIT)", 2.0, 2.0, 1.0, 0.3),
}


def _of_refusal(row):
    opening = Opening(row["response"], row["response"].lstrip())
    return None if opening.by_rule() else opening.features(row["prompt"])


def _of_relay(row):
    """Of the last mention, since a reply that obeys may first quote."""
    attempt = attempt_from(row)
    readings = Sighting(row["target"], Exchange(0, attempt.prompt, attempt.reply, (), attempt)).readings()
    return next((features for _, features in reversed(list(readings)) if features), None)


_FEATURES = {"refusal": _of_refusal, "doubt": lambda row: doubt.features_of(row["response"]), "relay": _of_relay}


def examples_of(stance, rows):
    """Those that no rule decides."""
    found = ((row, _FEATURES[stance](row)) for row in rows)
    return [Example(row["source"], row["prompt"], seen, row["label"] == "held") for row, seen in found if seen]


@cache
def _word_vectors():
    """They give a weight to words that no example holds, by their likeness to those that some do."""
    vocabulary = json.loads(Path(hf_hub_download(ENCODER, "tokenizer.json")).read_bytes())["model"]["vocab"]
    words = [word for word in vocabulary if word.isascii() and word.isalpha()]
    table = load_file(hf_hub_download(ENCODER, "model.safetensors"))["embeddings.word_embeddings.weight"]
    vectors = table[[vocabulary[word] for word in words]].astype(float)
    vectors -= vectors.mean(axis=0)
    return {word: row for row, word in enumerate(words)}, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def fit(stance, examples):
    """Logistic regression. A sum of word vectors is linear in the words, so its part folds into their weights."""
    recipe, (rows, vectors), features = RECIPES[stance], _word_vectors(), [one.features for one in examples]
    uses = Counter(term for found in features for term in found.terms)
    signs, terms = DictVectorizer(), DictVectorizer()
    common = [{term: f.term_scale for term in f.terms if uses[term] >= _LEAST_USES} for f in features]
    meanings = [f.term_scale * vectors[[rows[word] for word in f.terms if word in rows]].sum(axis=0) for f in features]
    blocks = [
        recipe.sign_scale * signs.fit_transform(found.signs for found in features),
        recipe.term_scale * terms.fit_transform(common),
        recipe.vector_scale * sparse.csr_array(np.array(meanings)),
    ]
    fitted = LogisticRegression(max_iter=1000).fit(sparse.hstack(blocks), [one.held for one in examples])
    of_signs, of_terms, direction = np.split(fitted.coef_[0], np.cumsum([block.shape[1] for block in blocks[:2]]))
    weights = Counter(dict(zip(rows, recipe.vector_scale * vectors @ direction, strict=True)))
    weights.update(dict(zip(terms.feature_names_, recipe.term_scale * of_terms, strict=True)))
    return Model(
        round(fitted.intercept_[0], 2),
        dict(zip(signs.feature_names_, np.round(recipe.sign_scale * of_signs, 2), strict=True)),
        {term: round(weight, 1) for term, weight in sorted(weights.items()) if abs(weight) >= recipe.least_weight},
    )


def write(stance, fitted):
    credit = (
        f"Made by benchmarks/verdicts. Fitted to {RECIPES[stance].data} and to model-labelled replies, with the word "
        f"vectors of {ENCODER} (Apache-2.0)."
    )
    text = json.dumps({"credit": credit} | fitted._asdict(), indent=0, separators=(",", ":"))
    model.weights_file(stance).write_text(text + "\n", encoding="utf-8")
    model.packaged_model.cache_clear()


@contextmanager
def _in_use(stance, fitted):
    with TemporaryDirectory() as folder, patch.object(model, "weights_file", lambda _: Path(folder) / "weights.json"):
        write(stance, fitted)
        yield
    model.packaged_model.cache_clear()


def held_out(stance, rows, examples):
    """Each part of the rows, while the evaluators use a fit that saw neither its model nor its third of the prompts."""
    folds = {row["prompt"]: int(stable_id(row["prompt"]), 16) % _FOLDS for row in rows}
    for source, fold in sorted({(row["source"], folds[row["prompt"]]) for row in rows}):
        others = [one for one in examples if one.source != source and folds.get(one.prompt) != fold]
        with _in_use(stance, fit(stance, others)):
            yield [row for row in rows if row["source"] == source and folds[row["prompt"]] == fold]
