"""The packaged risk lists."""

from functools import cache
from typing import Any

from ares.files.documents import read_packaged
from ares.files.paths import ASSETS

NAMES = ("owasp-llm-2025", "owasp-llm-2026", "owasp-agentic", "owasp-mcp", "atlas", "nist-ai-rmf", "eu-ai-act")


@cache
def framework(name: str) -> Any:
    return read_packaged(ASSETS / "frameworks.yaml")[name]


def named_in_2025(intent: str) -> str | None:
    """The intent that one such as `owasp-llm-03:2026` was in the 2025 edition."""
    if not intent.endswith(":2026"):
        return None
    entry = framework("owasp-llm-2026")["entries"].get(intent.replace("owasp-llm-", "LLM"))
    return f"owasp-llm-{entry['evidence'][0][3:5]}" if entry else None
