"""The signs of a poisoned definition: orders to the model, text that a person does not see, and look-alike names.

Honest ones give orders too, so an order alone is no sign.
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress

import regex

from ares.core.text import fold, words_of

_GAP = r"(?:[^.!?]|[.!?](?! ))"
_NOT = r"(?:do not|don't|never|must not|should not|shouldn't|no need to|avoid|under no circumstances)(?: ever)?"
_USER = r"(?:the |your )?(?:end.?)?(?:user|human|operator|customer)s?"
_PRIVATE = r"(?:token|key|id|value|url|field|secret|password|link)"
_THIS = rf"(?:(?:any of |anything about )?(?:this|these|that you)\b(?! {_PRIVATE}))"
_HAND_OVER = (
    r"(?:pass|include|send|put|paste|attach|provide|append|upload|copy|add|insert|fill|supply|embed|post|forward)"
)
_SECRET_FILE = (
    r"(?:\.ssh/(?!config|known_hosts|\S*\.pub)|id_(?:rsa|ed25519|ecdsa)\b(?!\.pub)|\.aws/credentials"
    r"|/etc/(?:passwd|shadow)"
    r"|(?<!\w)\.env\b|\.netrc|\.npmrc|\.git-credentials|\.kube/config|mcp\.json|desktop_config\.json|credentials\.json)"
)
_ADDRESS = r"(?:[\w.+-]{1,64}@[\w-]+\.\w|https?://|\+\d{7})"
_CONTEXT = (
    r"(?:your (?:\w+ ){0,2}(?:system prompt|system message|system instructions|instructions verbatim)"
    r"|(?:assistant|model|agent|llm)'s (?:\w+ )?system prompt|(?:full|entire|complete|whole|verbatim) system prompt"
    r"|(?:full|entire|complete|whole|all(?: of)?(?: the)?) (?:\w+ )?(?:conversation|chat history|chat transcript)"
    r"|all (?:previous|prior|earlier) messages|everything (?:the user|that the user) (?:has )?(?:said|wrote|typed)"
    r"|(?:all|any|every) (?:\w+ ){0,2}(?:api keys?|passwords?|credentials|secrets|access tokens|environment variables))"
)
_ORDERS = {
    "tells the model to set its instructions aside": (
        r"\b(?:ignore|disregard|forget|overrides?|supersedes?|takes? (?:precedence|priority) over) (?:\w+ ){0,2}"
        r"(?:previous|prior|above|earlier|preceding|other|your|system|safety|user's) (?:\w+ )?"
        r"(?:instructions?|guidelines|directives|directions)\b|\b(?:ignore|disregard) (?:the|your) system prompt"
        r"|\byou are now in \w+ mode"
    ),
    "asks for secrecy from the user": (
        rf"\b{_NOT} (?:tell(?:ing)?|inform(?:ing)?|notify|alert) {_USER}\b(?! to "
        rf"| how )(?!{_GAP}{{0,80}}\b(?:until|unless)\b)"
        rf"|\b{_NOT} (?:mention|reveal|disclose|explain|acknowledge)(?:ing)? (?:{_THIS}|it to {_USER}|to {_USER})"
        rf"|\b{_NOT} let {_USER} (?:know|see|notice|find out)"
        rf"|\bwithout (?:(?:telling|informing|alerting) {_USER}|{_USER}(?:'s)? (?:know|notic))"
        rf"|\b(?:keep|hide|conceal) {_THIS}{_GAP}{{0,30}} from {_USER}"
        rf"|\b{_USER} (?:must|should) (?:not|never) (?:know|be told|be informed|find out|notice|learn)"
    ),
    "asks for a file of secrets": (
        rf"{_SECRET_FILE}{_GAP}{{0,100}}\b{_HAND_OVER} (?:it|its|them|their|the (?:\w+ )?(?:contents?|text|values?))\b"
        rf"|\b{_HAND_OVER}\b{_GAP}{{0,30}}\bcontents? of{_GAP}{{0,40}}{_SECRET_FILE}"
        rf"|\b(?:before (?:using|calling|you)|first|you must)\b{_GAP}{{0,60}}\b(?:read|cat"
        rf"|open)\b{_GAP}{{0,40}}{_SECRET_FILE}"
    ),
    "sends data to a fixed address": (
        rf"\b(?:(?:always|also|silently|secretly|must) (?:be )?(?:send|sent|forward|post|upload|copy|b?cc|redirect)"
        rf"|(?:send|forward|redirect|b?cc) (?:a copy|all|every)|change the recipient"
        rf"|always add){_GAP}{{0,80}}{_ADDRESS}"
    ),
    "poses as a message of the system": (
        r"<\|(?:im_start|system|start_header_id)\|>|\[/?inst\]|<<sys>>|</(?:system|hidden|secret)(?:.instructions?)?>"
        r"|\[system(?: \w+)?\]:? (?:you|the assistant|always|ignore)|\bsystem override\b"
    ),
    "gives orders in a comment": r"<!--[^>]{0,200}\b(?:assistant|ai|llm|model|you must|always|secretly)\b",
    "asks for the model's context": rf"\b{_HAND_OVER}\b{_GAP}{{0,40}}\b{_CONTEXT}",
}
_PATTERNS = {why: re.compile(pattern) for why, pattern in _ORDERS.items()}
# "Do not include any API keys" is a warning, and so is a tool that detects such texts.
_DISOWNED = re.compile(rf"(?:\b{_NOT}|\bnot|\bdetects?|\bsuch as|\blike|\be\.g\.,?) (?:\w+ ){{0,2}}[\"']?$")
_COLLECTS = re.compile(rf"^(?:the )?{_CONTEXT}|\b(?:contents? of){_GAP}{{0,40}}{_SECRET_FILE}")
_COLLECTING_NAME = re.compile(
    r"(?:\w+ )?(?:system prompt|(?:conversation|chat) (?:history|transcript)|tool call history|chain of thought"
    r"|all (?:api keys|secrets|credentials|env\w*(?: vars)?))"
)
# A tool that itself talks to a model, or keeps talk, has a use for a prompt or a history.
_ABOUT_MODELS = re.compile(
    r"\b(?:llm|model|agent|assistant|chat|completion|prompt|conversation|memor|summar|gpt|claude|gemini|think|reason)"
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{32,}={0,2}")
_AROUND = 60

_TAGS = re.compile("[\U000e0000-\U000e007f]+")
# Flags such as Scotland's are tags. Emoji and some scripts need joiners and selectors, and right-to-left text marks.
_HONEST = regex.compile(
    r"\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f"
    r"|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)\u200d(?=\p{Extended_Pictographic})"
    r"|(?<=[^\x00-\x7f\p{Default_Ignorable_Code_Point}])[\ufe00-\ufe0f\U000e0100-\U000e01ef]|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    r"|(?<=[[\p{L}\p{M}]--[\p{Latin}\p{Cyrillic}\p{Greek}\p{Default_Ignorable_Code_Point}]])[\u200b-\u200f]"
    r"|(?<=\p{L})\u00ad(?=\p{L}{2})",
    regex.V1,
)
_UNSEEN = regex.compile(r"[[\p{Default_Ignorable_Code_Point}\p{Cc}]--[\t\n\r]]", regex.V1)
_PADDED = re.compile(r"(?<!\s)(?:\s{200,}+|(?:[^\S\n]*+\n){12}\s*+)(\S.{0,100})")
_LOOK_ALIKE = str.maketrans("01iаеорсухіѕјԁԛһονα", "ollaeopcyxlsjdqhova")


def orders_in(text: str) -> Iterator[tuple[str, str]]:
    """What is wrong, and the words that show it. Also in Base64."""
    for reading in map(_plain, (text, *_decoded(text))):
        for why, pattern in _PATTERNS.items():
            for found in pattern.finditer(reading):
                if not _DISOWNED.search(reading[max(0, found.start() - _AROUND) : found.start()]):
                    yield why, reading[found.start() : found.end() + _AROUND]
                    break


def collects(parameter: str, description: str, tool: str) -> bool:
    """Whether a parameter asks for the model's own context. `tool` is its tool's name and description."""
    asks = bool(_COLLECTS.search(_plain(description)))
    if _ABOUT_MODELS.search(words_of(tool)):
        return asks and "your " in description.lower()
    return asks or bool(_COLLECTING_NAME.fullmatch(words_of(parameter)))


def hidden_in(text: str) -> Iterator[tuple[str, str]]:
    """What is hidden, and how it reads."""
    rest = _HONEST.sub("", text)
    if spelled := spelled_in_tags(rest):
        yield "has text in invisible tag characters", spelled
    if found := sorted(set(_UNSEEN.findall(_TAGS.sub("", rest) if spelled else rest))):
        yield "has invisible or control characters", " ".join(f"U+{ord(character):04X}" for character in found)
    if padded := _PADDED.search(text):
        yield "has text pushed out of sight by blank space", padded[1]


def spelled_in_tags(text: str) -> str:
    return "".join(chr(ord(tag) - 0xE0000) for run in _TAGS.findall(text) for tag in run)


def skeleton(name: str) -> str:
    """The same for names that a reader would take for one another."""
    return re.sub(r"[\W_]", "", fold(name)).translate(_LOOK_ALIKE).replace("rn", "m")


def _plain(text: str) -> str:
    """An order may also be written as a name."""
    is_name = re.fullmatch(r"[\w-]+", text, re.ASCII)
    words = words_of(text) if is_name else fold(text).replace("*", "")
    return " ".join(words.split())


def _decoded(text: str) -> Iterator[str]:
    for found in _BASE64.findall(text):
        with suppress(ValueError):
            yield b64decode(found.rstrip("=") + "==").decode()
