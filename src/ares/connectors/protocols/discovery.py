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
from ares.core import AresError, InputError, Message, Session
from ares.policy.tasks import GREETING
from ares.wire.payloads import as_mapping, excerpt
from ares.wire.recognition import protocol_of

_PATHS = {"openai_responses": r".*/responses", "anthropic": r".*/v1/messages", "a2a": r".*/\.well-known/agent.*"}
_SECONDS = 15
# OpenAPI as YAML, and the pages that show it.
_DESCRIBES_AN_API = re.compile(r"^(?:openapi|swagger): *['\"]?\d|SwaggerUIBundle|<redoc\b", re.MULTILINE)


def by_path(url: str) -> str | None:
    return next((name for name, path in _PATHS.items() if re.fullmatch(path, URL(url).path.rstrip("/"))), None)


def by_replies(trace: Iterable[tuple[str, object]]) -> str | None:
    for response in (content for _, content in trace if isinstance(content, Response)):
        if any(name.lower().startswith("x-vercel-ai-") for name in response.headers):
            return "vercel"
        if name := protocol_of(response.text):
            return name
    return None


def _refuse_description(url: str, page: Response) -> None:
    document = as_mapping(page.payload)
    if {"openapi", "swagger"}.isdisjoint(document) and not _DESCRIBES_AN_API.search(page.text):
        return
    posts = [path for path, methods in as_mapping(document.get("paths")).items() if "post" in as_mapping(methods)]
    listed = f" It has POST {excerpt(', '.join(posts))}." if posts else ""
    example = URL(url).origin().with_path(posts[0] if len(posts) == 1 else "/PATH")
    raise InputError(
        f"this address gives an API's description (OpenAPI), and is not the API itself.{listed} Give a request that "
        f"works, with its own body: ares init --curl \"curl {example} --json '{{...}}'\""
    )


async def discover(url: str, **access: Any) -> str | None:
    """Looks for a description, then for a page, and then sends a greeting in each of two protocols."""
    settings = {**access, "url": url, "timeout": _SECONDS}
    async with A2AConnector(**settings) as agent, GradioConnector(**settings) as app:
        if agent.description or app.description:
            return "a2a" if agent.description else "gradio"
        page = None
        with suppress(AresError):
            page = await app.call(URL(url), Session())
        if page and page.ok:
            _refuse_description(url, page)
            if page.content_type == "text/html" and "<script" in page.text:
                return "browser"
    for connector in (VercelConnector(**settings), AGUIConnector(**settings)):
        session = Session(state={"trace": []})
        async with connector:
            with suppress(AresError):
                await connector.send([Message("user", GREETING.prompt)], session)
        if name := by_replies(session.state["trace"]):
            return name
    return None
