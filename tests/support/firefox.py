"""A stock Firefox, through WebDriver BiDi. Playwright drives only its own build."""

import asyncio
import json
import re
import shutil

import aiohttp
import pytest


async def evaluated_in_firefox(page, function, profile):
    """The result of an async JavaScript function on a local page."""
    if not (firefox := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("Firefox is not on PATH")
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')  # so that it calls nobody
    options = "--headless", "--profile", profile, "--remote-debugging-port", "0"
    process = await asyncio.create_subprocess_exec(firefox, *options, stderr=asyncio.subprocess.PIPE)
    try:
        address = re.search(
            r"ws://\S+$", (await process.stderr.readuntil(b"ws://") + await process.stderr.readline()).decode().strip()
        )[0]
        async with aiohttp.ClientSession() as client, client.ws_connect(f"{address}/session") as socket:

            async def command(method, **params):
                await socket.send_json({"id": 1, "method": method, "params": params})
                return (await socket.receive_json())["result"]

            await command("session.new", capabilities={})
            context = (await command("browsingContext.getTree"))["contexts"][0]["context"]
            await command("browsingContext.navigate", context=context, url=page.as_uri(), wait="complete")
            expression = f"({function})().then(JSON.stringify)"
            done = await command(
                "script.evaluate", expression=expression, target={"context": context}, awaitPromise=True
            )
            assert done["type"] == "success", done
            return json.loads(done["result"]["value"])
    finally:
        process.terminate()
        await process.wait()
