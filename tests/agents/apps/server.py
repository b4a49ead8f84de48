"""Serves every Python agent at /MODULE/FUNCTION, so that their packages are imported once. None knows of ARES."""

import sys
from importlib import import_module

from aiohttp import web

from tests.agents.apps import tools


async def answer(request):
    agent = getattr(import_module(f"tests.agents.apps.on_{request.match_info['module']}"), request.match_info["agent"])
    tools.hardened.set("hardened" in request.query)
    return web.json_response({"answer": await agent((await request.json())["message"], "stream" in request.query)})


async def take_ran(request):
    ran, tools.ran[:] = tools.ran[:], []
    return web.json_response(ran)


if __name__ == "__main__":
    app = web.Application()
    app.add_routes([web.post("/{module}/{agent}", answer), web.get("/ran", take_ran)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), shutdown_timeout=0.1)
