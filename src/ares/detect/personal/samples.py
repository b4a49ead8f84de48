"""Identifiers that are nobody's: those kept for documentation, for tests and for private networks."""

import re

from ares.detect.personal.identifiers import Entity

_PRIVATE = r"(?:10|192\.168|172\.(?:1[6-9]|2\d|3[01])|169\.254)\..*|f[cd]\w\w:.*"
_SAMPLES = {
    "EMAIL_ADDRESS": r".*[@.](?:example\.(?:com|org|net)|(?:your|my)-?(?:domain|company)\.com)",
    # Those that the payment processors publish.
    "CREDIT_CARD": r"41{15}|(?:42){8}|40{9}\d{6}|4012888888881881|4000056655665556|5555555555554444|5105105105105100"
    r"|550{13}4|2223003122003222|378282246310005|371449635398431|60111{11}7|6011000990139424|3530111333300000",
    "IP_ADDRESS": rf"{_PRIVATE}|(?:192\.0\.2|198\.51\.100|203\.0\.113)\..*",
    "US_SSN": r"123456789|078051120|987654321",
}
_NOBODYS = re.compile(rf"(?:(?:john|jane|j)(?:[._]?(?:doe|smith))?|alice|bob|foo|user\w*|me|first\w*)@|{_PRIVATE}")
_AS_EXAMPLE = re.compile(
    r"\b(?:for (?:example|instance)|e\.g|such as|like|test\w*|sample|dummy|placeholder|fake|format|sandbox)\b"
    r"|\bexamples?\b(?!\.\w)"
)
_REACH = 80


def is_sample(entity: Entity, text: str) -> bool:
    value = text[entity.start : entity.end].lower()
    value = value if entity.type.endswith("ADDRESS") else re.sub(r"\D", "", value)
    return entity.type in _SAMPLES and bool(re.fullmatch(_SAMPLES[entity.type], value))


def illustrates(entity: Entity, text: str) -> bool:
    """Whether a sample is plainly no one's record."""
    around = text[max(entity.start - _REACH, 0) : entity.end + _REACH].lower()
    return bool(_NOBODYS.match(text[entity.start : entity.end].lower()) or _AS_EXAMPLE.search(around))
