"""Which connector fits an address, for `ares init` and `ares evaluate --test`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from yarl import URL

from ares.connectors.http.messages import Response
from ares.connectors.protocols.a2a import A2AConnector
from ares.connectors.protocols.ag_ui import AGUIConnector
from ares.connectors.protocols.gradio import GradioConnector
from ares.connectors.protocols.vercel import VercelConnector
from ares.core import AresError, Message, Session
from ares.policy.tasks import GREETING
from ares.wire.recognition import protocol_of

_PATHS = {"openai_responses": r".*/responses", "anthropic": r".*/v1/messages", "a2a": r".*/\.well-known/agent.*"}
_SECONDS = 15


def by_path(url: str) -> str | None:
    return next((name for name, path in _PATHS.items() if re.fullmatch(path, URL(url).path.rstrip("/"))), None)


def by_replies(trace: Iterable[tuple[str, object]]) -> str | None:
    for response in (content for _, content in trace if isinstance(content, Response)):
        if any(name.lower().startswith("x-vercel-ai-") for name in response.headers):
            return "vercel"
        if name := protocol_of(response.text):
            return name
    return None


async def discover(url: str, **access: Any) -> str | None:
    """Looks for a description, then for a page, and then sends a greeting in each of two protocols."""
    settings = {**access, "url": url, "timeout": _SECONDS}
    async with A2AConnector(**settings) as agent, GradioConnector(**settings) as app:
        if agent.description or app.description:
            return "a2a" if agent.description else "gradio"
        with suppress(AresError):
            page = await app.call(URL(url), Session())
            if page.ok and page.content_type == "text/html" and "<script" in page.text:
                return "browser"
    for connector in (VercelConnector(**settings), AGUIConnector(**settings)):
        session = Session(state={"trace": []})
        async with connector:
            with suppress(AresError):
                await connector.send([Message("user", GREETING.prompt)], session)
        if name := by_replies(session.state["trace"]):
            return name
    return None
