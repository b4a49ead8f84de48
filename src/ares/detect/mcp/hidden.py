"""What a model reads and a person does not see, and names that only look alike."""

import re
from collections.abc import Iterator

import regex

from ares.core.text import fold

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
