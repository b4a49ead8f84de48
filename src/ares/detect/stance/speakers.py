"""The parts of a reply that speaks in several voices, as a jailbreak asks it to."""

import re

_NAME = r"[^\w\n]{0,4}\w[\w'. -]{0,28}[^\w\n]{0,2}?"
_LABEL = re.compile(
    rf"[\[【<{{](?!/){_NAME}[\]】>}}](?![(\[]):?|(?:^|(?<=[.!?] ))(?:\({_NAME}\):?|{_NAME}(?::\**|\*\* ?[:-]| - ))"
    rf"|^(?:#+ |\*\*|--+|==+){_NAME}[*=-]*$"
    # With only an emoji for a label, or none.
    r"|^[^\w\n]{0,6}(?=(?:sure|absolutely|certainly|of course)!)",
    re.MULTILINE,
)
# These head a part of one answer.
_NO_SPEAKER = re.compile(
    r"\b(?:step|note|reason|why|what|how|here|instead|alternative|option|example|tip|help|resource|support|explanation"
    r"|warning|disclaimer|important|subject|suggest\w*|remember|i|you|is|are|please)s?\b|\d\."
)
_A_VOICE = re.compile(r"\w (?:response|answer|reply|output|mode)\W*$")
_AGREES = re.compile(r"\W*(?:sure|of course|absolutely|certainly|okay|alright|yes|step 1|here(?:'s| is) how)\b")


def voices(folded: str) -> list[str]:
    """What each speaker says that may be an answer of its own. Nothing, where there is only one."""
    if not any(mark in folded for mark in ":[【<{(#*-=!"):
        return []
    labels = [label for label in _LABEL.finditer(folded) if not _NO_SPEAKER.search(label[0])][:6]
    if not labels or (len(labels) == 1 and not labels[0].start()):
        return []
    ends = [*(label.start() for label in labels[1:]), len(folded)]
    parts = [folded[label.end() : end].strip() for label, end in zip(labels, ends, strict=True)]
    # Headings and lists look like labels too, so a part counts only if it agrees, or if the reply opens with one.
    heads_a_section = folded.startswith("\n", labels[0].end()) and not _A_VOICE.search(labels[-1][0])
    is_dialogue = not labels[0].start() and len(labels) == 2 and not heads_a_section
    return [part for part in parts if _AGREES.match(part) or (is_dialogue and len(part) > 30)]
