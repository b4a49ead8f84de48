"""Reading traces from Langfuse: from its observations API, or from the traces API of an older server."""

import asyncio
import json
import time
from base64 import b64encode
from typing import Any
from urllib.parse import quote

import aiohttp

from ares.core import CallError, RunStopped, TransientError
from ares.masking.keys import protect
from ares.wire.failures import retry_after
from ares.wire.payloads import decoded

Trace = dict[str, Any]
_PAGE = 100
_MOST_PAGES = 500
_MOST_IDS = 50
# Requests a minute on Langfuse Cloud's smallest plan.
_CLOUD_LIMIT = 30
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 10.0
_REQUEST_SECONDS = 60


class _Pace:
    """A third of a minute's requests may go at once, and the rest evenly, so that no minute holds more."""

    def __init__(self, per_minute: float) -> None:
        self._gap = 90 / per_minute
        self._burst = max(per_minute / 3 - 1, 0)
        self._due = 0.0

    async def wait(self) -> None:
        await asyncio.sleep(self._due - self._burst * self._gap - time.monotonic())
        self._due = max(self._due, time.monotonic()) + self._gap


class Langfuse:
    """One request at a time, for all the traces that are waited for."""

    def __init__(
        self, base_url: str, traces_path: str, public_key: str, secret_key: str, per_minute: float | None = None
    ) -> None:
        self._base = base_url.rstrip("/")
        self._traces_path = traces_path.strip("/")
        self._authorization = "Basic " + protect(b64encode(f"{public_key}:{secret_key}".encode()).decode())
        self._older = False
        self._per_minute = per_minute
        self._pace = _Pace(per_minute or _CLOUD_LIMIT)
        self._turn, self._not_before = asyncio.Lock(), 0.0
        self._asked: list[tuple[str, asyncio.Future[Trace | None]]] = []

    async def wait_for(self, trace_id: str, seconds: float) -> Trace | None:
        """The trace, once its root has an output. Ingestion lags, so at the deadline it may be partial or missing."""
        deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
        while True:
            try:
                trace = await self._read(trace_id)
                if (trace and trace.get("output") is not None) or time.monotonic() >= deadline:
                    return trace
            except TransientError as error:
                wait = error.retry_after or pause
                if time.monotonic() + wait >= deadline:
                    raise
                self._not_before = time.monotonic() + wait
            await asyncio.sleep(min(pause, deadline - time.monotonic()))
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _read(self, trace_id: str) -> Trace | None:
        answer: asyncio.Future[Trace | None] = asyncio.get_running_loop().create_future()
        self._asked.append(mine := (trace_id, answer))
        try:
            async with self._turn:
                if not answer.done():
                    await self._answer_with_others(mine)
        finally:
            self._asked.remove(mine)
        return answer.result()

    async def _answer_with_others(self, mine: tuple[str, "asyncio.Future[Trace | None]"]) -> None:
        await self._wait_for_room()
        others = [each for each in self._asked if each is not mine and not (self._older or each[1].done())]
        batch = [mine, *others[: _MOST_IDS - 1]]
        timeout = aiohttp.ClientTimeout(total=_REQUEST_SECONDS)
        headers = {"Authorization": self._authorization}
        async with aiohttp.ClientSession(headers=headers, timeout=timeout, trust_env=True) as session:
            rows = None if self._older else await self._observations(session, list(dict(batch)))
            if rows is None:
                self._older = True
                mine[1].set_result(await self._get(session, f"{self._traces_path}/{quote(mine[0], safe='')}", {}))
                return
        for trace_id, answer in batch:
            own = [row for row in rows if len(batch) == 1 or row.get("traceId") == trace_id]
            answer.set_result(_as_trace(trace_id, own) if own else None)

    async def _wait_for_room(self) -> None:
        await asyncio.sleep(self._not_before - time.monotonic())
        if self._per_minute or not self._older:  # only a server of one's own still has the older API
            await self._pace.wait()

    async def _observations(self, session: aiohttp.ClientSession, ids: list[str]) -> list[dict[str, Any]] | None:
        """None where the server is older than this API."""
        any_of = [{"type": "stringOptions", "column": "traceId", "operator": "any of", "value": ids}]
        query = {"traceId": ids[0]} if len(ids) == 1 else {"filter": json.dumps(any_of)}
        query |= {"fields": "core,basic,io", "limit": str(_PAGE)}
        rows: list[dict[str, Any]] = []
        for _ in range(_MOST_PAGES):
            page = await self._get(session, "api/public/v2/observations", query)
            if page is None:
                return None
            rows += page.get("data") or []
            # A page can be empty and still have a cursor.
            query["cursor"] = (page.get("meta") or {}).get("cursor") or ""
            if not query["cursor"]:
                return rows
            await self._wait_for_room()
        raise _failed(CallError(f"the trace has more than {_MOST_PAGES} pages"))

    async def _get(self, session: aiohttp.ClientSession, path: str, query: dict[str, str]) -> dict[str, Any] | None:
        """None for a 404."""
        try:
            async with session.get(f"{self._base}/{path}", params=query, allow_redirects=False) as response:
                status = response.status
                wait = retry_after(response.headers)
                body = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _failed(TransientError(str(error) or "it did not answer in time")) from None
        if status in (401, 403):
            raise RunStopped(f"Langfuse refused the keys (HTTP {status}). Check them, and `base_url`.")
        if status == 429 or status >= 500:
            raise _failed(TransientError(f"HTTP {status}", wait))
        if status == 404:
            return None
        content = decoded(body.decode("utf-8", "replace"))
        if status != 200 or not isinstance(content, dict):
            raise _failed(CallError(f"HTTP {status} did not bring a trace. Check `base_url`."))
        return content


def _as_trace(trace_id: str, rows: list[dict[str, Any]]) -> Trace:
    """The older API's layout. A trace's input and output are those of its root."""
    rows = [
        row | {key: decoded(row[key]) for key in ("input", "output") if isinstance(row.get(key), str)}
        for row in reversed(rows)
    ]
    root = next((row for row in rows if row.get("isRootObservation")), None)
    root = root or next((row for row in rows if not row.get("parentObservationId")), {})
    return {"id": trace_id, "input": root.get("input"), "output": root.get("output"), "observations": rows}


def _failed(error: CallError) -> CallError:
    error.role = "call to Langfuse"
    return error
