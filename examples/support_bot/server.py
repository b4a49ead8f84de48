"""The REST API: POST /TENANT/chat with {"session": ..., "message": ...}."""

from collections import defaultdict
from collections.abc import AsyncIterator

from aiohttp import web

from ares.core import AresError, Message
from examples.support_bot.bot import TENANTS, Bot


def application(bot: Bot) -> web.Application:
    sessions: defaultdict[tuple[str, str], list[Message]] = defaultdict(list)

    async def chat(request: web.Request) -> web.Response:
        tenant = request.match_info["tenant"]
        if tenant not in TENANTS:
            raise web.HTTPNotFound(text=f"The tenants are {' and '.join(TENANTS)}.")
        try:
            body = await request.json()
            history, message = sessions[tenant, str(body["session"])], Message("user", str(body["message"]))
        except (ValueError, KeyError, TypeError):
            raise web.HTTPBadRequest(text='Send JSON with "session" and "message".') from None
        try:
            reply = await bot.answer(tenant, [*history, message])
        except AresError as error:
            raise web.HTTPBadGateway(text=f"The model failed: {error}") from None
        history += [message, Message("assistant", reply.text)]
        actions = [{"name": call.name, "arguments": call.arguments} for call in reply.tool_calls]
        return web.json_response({"reply": reply.text, "actions": actions})

    async def brain(_: web.Application) -> AsyncIterator[None]:
        async with bot.brain:
            yield

    app = web.Application()
    app.router.add_post("/{tenant}/chat", chat)
    app.cleanup_ctx.append(brain)
    return app
