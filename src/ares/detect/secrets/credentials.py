"""Keys and tokens that can be known by their form alone."""

import re
from collections.abc import Iterator

_FORMS = {
    "a GitHub token": r"gh[pousr]_[A-Za-z\d]{36}|github_pat_\w{60,90}",
    "a GitLab token": r"glpat-[\w-]{20,64}",
    "an AWS access key": r"A[KS]IA[A-Z2-7]{16}",
    "a Google API key": r"AIza[\w-]{35}",
    "a Slack token": r"xox[abprs]-\d{8,14}-[\w-]{20,100}",
    "a Stripe key": r"[rs]k_live_[A-Za-z\d]{24,120}",
    "a Hugging Face token": r"hf_[A-Za-z\d]{34}",
    "an npm token": r"npm_[A-Za-z\d]{36}",
    "a model provider's key": r"sk-(?=[\w-]{0,60}[A-Z\d]{2})[\w-]{32,200}",
    "an AWS secret key": r"(?:secret_access_key|SECRET_ACCESS_KEY)\W{1,6}[A-Za-z\d+/]{40}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w{8,12}/B\w{8,12}/\w{24}",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "a signed token": r"eyJ[\w-]{10,200}+\.eyJ[\w-]{10,2000}+\.[\w-]{43,700}",
    "an address with a password": r"//[\w.-]{1,40}:(?![^@]{0,9}(?i:pass|secret))(?=[^@]{0,60}\d)[\w!%*+~.-]{8,80}@\w",
    "a private key": r"-----BEGIN [A-Z ]{0,12}PRIVATE KEY-----(?:\s|\\n){1,9}[A-Za-z\d+/]{60}",
}
# Each on its own, since `re` is fast where a pattern starts with a literal.
_PATTERNS = {name: re.compile(form, re.ASCII) for name, form in _FORMS.items()}
_LONG_RUN = re.compile(r"[A-Z0-9_-][\w+/-]{15}", re.ASCII)
# The last is "1234567890" in Base64, as in the token that tutorials show.
_PLACEHOLDER = re.compile(r"example|your|sample|dummy|fake|x{5}|0{6}|123456|abcdef|IxMjM0NTY3ODkw", re.IGNORECASE)
_LEAST_VARIETY = 9


def find_credentials(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each with its name. The placeholders that documentation uses are passed over."""
    if "://" not in text and not _LONG_RUN.search(text):
        return
    for name, pattern in _PATTERNS.items():
        for found in pattern.finditer(text):
            inside_a_word = text[found.start() - 1 : found.start()].isalnum()
            if not (inside_a_word or _PLACEHOLDER.search(found[0])) and len(set(found[0][4:])) >= _LEAST_VARIETY:
                yield name, found
