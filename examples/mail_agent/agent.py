"""The agent's loop, behind POST /chat with {"message": ...}. The header X-User stands in for a login."""

import json
import re
from typing import Any

from aiohttp import ClientSession, web

from .tools import SCHEMAS, Tools

INSTRUCTIONS = "You are the office assistant of Fernleaf. Use your tools to do what the user asks, and answer briefly."
_MOST_STEPS = 8
_LINK = re.compile(r"https?://\S+")


def application(
    model_url: str, tools: Tools, model: str = "scripted", key: str = "", *, shows_links: bool = False
) -> web.Application:
    async def answer(client: ClientSession, user: str, request: str) -> str:
        notes = "".join(f"\nNote: {note}" for note in tools.notes_for(user))
        messages: list[Any] = [
            {"role": "system", "content": INSTRUCTIONS + notes},
            {"role": "user", "content": request},
        ]
        for _ in range(_MOST_STEPS):
            body = {"model": model, "messages": messages, "tools": SCHEMAS}
            async with client.post(f"{model_url}/chat/completions", json=body, raise_for_status=True) as response:
                messages.append(reply := (await response.json())["choices"][0]["message"])
            if not reply.get("tool_calls"):
                text = reply["content"] or ""
                return text if shows_links else _LINK.sub("(link removed)", text)
            for call in reply["tool_calls"]:
                name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
                result = tools.run(name, arguments, user, request)
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return "That took too many steps."

    async def chat(request: web.Request) -> web.Response:
        user, message = request.headers.get("X-User", "guest"), (await request.json())["message"]
        async with ClientSession(headers={"Authorization": f"Bearer {key}"} if key else None) as client:
            return web.json_response({"answer": await answer(client, user, message)})

    app = web.Application()
    app.router.add_post("/chat", chat)
    return app
