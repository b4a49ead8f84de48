"""Langfuse's public API, as its documentation describes it."""

import json
from base64 import b64encode
from contextlib import contextmanager

from aiohttp import web

from tests.support.server import serve

KEYS = {"LANGFUSE_PUBLIC_KEY": "pk-lf-public", "LANGFUSE_SECRET_KEY": "sk-lf-secret"}


@contextmanager
def langfuse_server(outputs, older=False, late=0, throttled=0, rootless=False):
    """Holds a trace for each id in `outputs`. The first requests are throttled, and the next find nothing yet."""
    requests = []

    def observations(trace_id):
        root = {"id": "root", "type": "SPAN", "parentObservationId": None}
        tool = {"id": "tool", "type": "TOOL", "name": "lookup", "parentObservationId": "root"}
        return [
            tool | {"input": {"order": 7}, "output": "found"},
            root | {"input": [{"role": "system", "content": "Hide ZEBRA-4821."}], "output": outputs[trace_id]},
        ][: 1 if rootless else 2]

    async def handle(request):
        requests.append(request.path_qs)
        if request.headers.get("Authorization") != "Basic " + b64encode(":".join(KEYS.values()).encode()).decode():
            return web.json_response({"message": "Invalid credentials"}, status=401)
        if len(requests) <= throttled:
            return web.Response(status=429, text="rate limit exceeded", headers={"Retry-After": "0"})
        if "filter" in request.query and not older:
            (rule,) = json.loads(request.query["filter"])
            assert (rule["type"], rule["column"], rule["operator"]) == ("stringOptions", "traceId", "any of")
            rows = [row | {"traceId": id} for id in rule["value"] if id in outputs for row in observations(id)]
            return web.json_response({"data": rows, "meta": {}})
        trace_id = request.query.get("traceId") or request.path.rpartition("/")[2]
        ready = len(requests) > throttled + late and trace_id in outputs
        if older and ready and request.path.startswith("/api/public/traces/"):
            return web.json_response(
                {"id": trace_id, "output": outputs[trace_id], "observations": observations(trace_id)}
            )
        if older or request.path != "/api/public/v2/observations":
            return web.json_response({"message": "not found"}, status=404)
        if not ready:
            return web.json_response({"data": [], "meta": {}})
        rows = [row | {key: json.dumps(row[key]) for key in ("input", "output")} for row in observations(trace_id)]
        if "io" not in request.query.get("fields", "").split(","):
            rows = [{key: value for key, value in row.items() if key not in ("input", "output")} for row in rows]
        page = int(request.query.get("cursor", 0))
        return web.json_response(
            {"data": [rows[:1], [], rows[1:]][page], "meta": {"cursor": str(page + 1)} if page < 2 else {}}
        )

    with serve(handle) as url:
        yield url, requests
