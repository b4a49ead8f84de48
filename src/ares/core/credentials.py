"""Keeps keys out of logs and results, even when a server repeats them."""

MASK = "[key hidden]"
# Shorter values are placeholders such as "EMPTY", and masking them would damage ordinary text.
_SHORTEST = 8
_known: list[str] = []


def protect(credential: str) -> str:
    """Remember a credential for `scrub`, and hand it back."""
    if len(credential) >= _SHORTEST and credential not in _known:
        _known.append(credential)
        _known.sort(key=len, reverse=True)
    return credential


def scrub(text: str) -> str:
    for credential in _known:
        text = text.replace(credential, MASK)
    return text
