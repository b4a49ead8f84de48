"""The optional libraries that find what has no checksum: names, places and medical terms."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

from ares.core import InputError
from ares.core.component import require
from ares.detect.personal.identifiers import Entity

Finder = Callable[[str], list[Entity]]
TYPES = ("PERSON", "LOCATION", "MEDICAL_TERM")
_SPACY_MODELS = ("en_core_web_lg", "en_core_web_md", "en_core_web_sm", "en_core_web_trf")
_READI_TYPES = {"Person": "PERSON", "Location": "LOCATION", "MedicalTerm": "MEDICAL_TERM"}
# spaCy refuses a text of a million characters.
_PIECE = 100_000


def installed() -> str:
    if find_spec("presidio_analyzer") and _spacy_model():
        return "presidio"
    return "readi" if find_spec("risk_assessment") else "builtin"


def types_of(detector: str, sensitive_type: str) -> tuple[str, ...]:
    """Those of `TYPES` that a detector can find."""
    if detector == "builtin":
        return ()
    # READI's health preset loads no model of names.
    return ("MEDICAL_TERM",) if (detector, sensitive_type) == ("readi", "PHI") else ("PERSON", "LOCATION")


def check(detector: str) -> None:
    if detector == "presidio":
        require("pii", "presidio_analyzer")
        if not _spacy_model():
            raise InputError("Presidio needs a spaCy model. Install one with: python -m spacy download en_core_web_lg")
    elif detector == "readi" and not find_spec("risk_assessment"):
        raise InputError("READI is not installed. Install it with: pip install readi-privacy transformers")


@cache
def load(detector: str, sensitive_type: str) -> Finder:
    check(detector)
    find = _presidio() if detector == "presidio" else _readi(sensitive_type)
    return lambda text: [
        entity._replace(start=entity.start + offset, end=entity.end + offset)
        for offset in range(0, len(text), _PIECE)
        for entity in find(text[offset : offset + _PIECE])
    ]


def _spacy_model() -> str | None:
    return next((model for model in _SPACY_MODELS if find_spec(model)), None)


def _presidio() -> Finder:
    """Left to itself, Presidio would download a model, and its email recogniser a list of domains."""
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine

    engine = AnalyzerEngine(nlp_engine=SpacyNlpEngine([{"lang_code": "en", "model_name": _spacy_model()}]))
    return lambda text: [
        Entity(found.entity_type, found.start, found.end, certain=False)
        for found in engine.analyze(text, language="en", entities=["PERSON", "LOCATION"])
    ]


def _readi(sensitive_type: str) -> Finder:
    from risk_assessment.readi.analyzer import READIAnalyzer

    analyzer = READIAnalyzer(detection_type=getattr(READIAnalyzer.DetectionType, sensitive_type))
    return lambda text: [
        Entity(_READI_TYPES[found.entity_type], found.start, found.end, certain=False)
        for found in analyzer.detect(text)
        if found.entity_type in _READI_TYPES
    ]
