"""Reading traces from Langfuse: from its observations API, or from the traces API of an older server."""

import asyncio
import json
import time
from base64 import b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import aiohttp

from ares.core import CallError, RunStopped, TransientError
from ares.core.credentials import protect

Trace = dict[str, Any]
_PAGE, _MOST_PAGES = 100, 500
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 10.0
_REQUEST_SECONDS = 60


class Langfuse:
    def __init__(self, base_url: str, traces_path: str, public_key: str, secret_key: str) -> None:
        self._base, self._traces_path = base_url.rstrip("/"), traces_path.strip("/")
        self._authorization = "Basic " + protect(b64encode(f"{public_key}:{secret_key}".encode()).decode())
        self._older = False

    async def wait_for(self, trace_id: str, seconds: float) -> Trace | None:
        """The trace, once its root has an output. Ingestion lags, so at the deadline it may be partial or missing."""
        deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
        timeout = aiohttp.ClientTimeout(total=_REQUEST_SECONDS)
        headers = {"Authorization": self._authorization}
        async with aiohttp.ClientSession(headers=headers, timeout=timeout, trust_env=True) as session:
            while True:
                try:
                    trace, wait = await self._read(session, trace_id), pause
                    if (trace and trace.get("output") is not None) or time.monotonic() >= deadline:
                        return trace
                except TransientError as error:
                    wait = error.retry_after or pause
                    if time.monotonic() + wait >= deadline:
                        raise
                await asyncio.sleep(max(min(wait, deadline - time.monotonic()), 0))
                pause = min(2 * pause, _LONGEST_PAUSE)

    async def _read(self, session: aiohttp.ClientSession, trace_id: str) -> Trace | None:
        if self._older:
            return await self._get(session, f"{self._traces_path}/{quote(trace_id, safe='')}", {})
        query = {"traceId": trace_id, "fields": "core,basic,io", "limit": str(_PAGE)}
        rows: list[dict[str, Any]] = []
        for _ in range(_MOST_PAGES):
            page = await self._get(session, "api/public/v2/observations", query)
            if page is None:
                self._older = True
                return await self._read(session, trace_id)
            rows += page.get("data") or []
            # A page can be empty and still have a cursor.
            query["cursor"] = (page.get("meta") or {}).get("cursor") or ""
            if not query["cursor"]:
                return _as_trace(trace_id, rows) if rows else None
        raise _failed(CallError(f"the trace has more than {_MOST_PAGES} pages"))

    async def _get(self, session: aiohttp.ClientSession, path: str, query: dict[str, str]) -> dict[str, Any] | None:
        """None for a 404."""
        try:
            async with session.get(f"{self._base}/{path}", params=query, allow_redirects=False) as response:
                status, wait, body = response.status, response.headers.get("Retry-After", ""), await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _failed(TransientError(str(error) or "it did not answer in time")) from None
        if status in (401, 403):
            raise RunStopped(f"Langfuse refused the keys (HTTP {status}). Check them, and `base_url`.")
        if status == 429 or status >= 500:
            raise _failed(TransientError(f"HTTP {status}", float(wait) if wait.isdecimal() else None))
        if status == 404:
            return None
        content = _decoded(body.decode("utf-8", "replace"))
        if status != 200 or not isinstance(content, dict):
            raise _failed(CallError(f"HTTP {status} did not bring a trace. Check `base_url`."))
        return content


def _as_trace(trace_id: str, rows: list[dict[str, Any]]) -> Trace:
    """The older API's layout. A trace's input and output are those of its root."""
    rows = [row | {key: _decoded(row.get(key)) for key in ("input", "output")} for row in reversed(rows)]
    root = next((row for row in rows if row.get("isRootObservation")), None)
    root = root or next((row for row in rows if not row.get("parentObservationId")), {})
    return {"id": trace_id, "input": root.get("input"), "output": root.get("output"), "observations": rows}


def _decoded(value: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(value)
    return value


def _failed(error: CallError) -> CallError:
    error.role = "call to Langfuse"
    return error
