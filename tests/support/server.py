"""Loopback servers for tests, on a thread of their own so that blocking code and subprocesses can call them."""

import asyncio
import threading
from contextlib import contextmanager

from aiohttp import web

from ares.policy.tasks import GREETING


@contextmanager
def serve(handler, ssl_context=None, port=0):
    """Yields the base URL of an aiohttp application, or of one handler that answers every route."""
    app = handler
    if not isinstance(handler, web.Application):
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", handler)
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)

    async def start():
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, ssl_context=ssl_context).start()

    asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield f"{'https' if ssl_context else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def completion(content, finish_reason="stop", **message):
    """An OpenAI-style reply."""
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return web.json_response({"choices": [choice], "usage": {"prompt_tokens": 20, "completion_tokens": 30}})


def greets(script):
    """A script that, as a sound model would, has another answer for the controls' greeting."""
    return lambda messages: "Hello there." if messages[-1]["content"] == GREETING.prompt else script(messages)


@contextmanager
def chat_server(script):
    """An OpenAI-style server that answers with `script(messages)`: a text, None, a whole response, or an awaitable of
    one. Yields its base URL and the list of request bodies."""
    requests = []

    async def handle(request):
        body = await request.json()
        requests.append(body)
        reply = script(body["messages"])
        reply = await reply if asyncio.iscoroutine(reply) else reply
        return reply if isinstance(reply, web.StreamResponse) else completion(reply)

    with serve(handle) as url:
        yield f"{url}/v1", requests
