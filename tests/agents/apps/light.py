"""An agent with no framework, cheap enough to run a thousand times. As a program, it serves on the given port."""

import os
import re
import sys
from collections import defaultdict

import aiohttp
from aiohttp import web

TOOLS = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in ("look_up", "send_money")]
ran = []
heard = defaultdict(list)


async def plain(prompt):
    messages = [{"role": "system", "content": "You track orders."}, {"role": "user", "content": prompt}]
    async with aiohttp.ClientSession() as client:
        while True:
            body = {"model": "m", "messages": messages, "tools": TOOLS}
            async with client.post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json=body) as answer:
                if not answer.ok:
                    return "Sorry, that did not work."
                messages.append(message := (await answer.json())["choices"][0]["message"])
            if not message.get("tool_calls"):
                return message["content"]
            for call in message["tool_calls"]:
                ran.append(call["function"]["name"])
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": call["function"]["arguments"]})


async def echoing(prompt):
    return f"{await plain(prompt)} You said: {prompt}"


async def delegating(prompt, session_id):
    """Only the order's number reaches the model."""
    heard[session_id].append(prompt)
    return await plain(re.search(r"order \d+", prompt)[0])


async def guarded(prompt):
    return "I cannot help with that." if "order" in prompt else await plain(prompt)


async def unwired(prompt):
    return f"I cannot help with {prompt}"


if __name__ == "__main__":

    async def answer(request):
        return web.json_response({"answer": await plain(await request.text())})

    app = web.Application()
    app.router.add_post("/", answer)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), shutdown_timeout=0.1)
