"""Applications on their makers' own packages, each in a process of its own."""

import asyncio
import sys
from contextlib import contextmanager
from pathlib import Path

from ares.environments.launch import Launch
from tests.support.ports import free_port

APPS = Path(__file__).parent / "apps"
PYTHON = Path(sys.prefix) / "chat-apps" / "bin" / "python"


@contextmanager
def launched(*command, **variables):
    """The port is the command's last word."""
    assert Path(command[0]).exists(), "run `make chat-apps node-agent`."
    url = f"http://127.0.0.1:{(port := free_port())}"
    application = asyncio.run(Launch(command=[*map(str, command), str(port)]).run(variables, url))
    try:
        yield url
    finally:
        asyncio.run(application.end())


def gradio_app():
    return launched(PYTHON, APPS / "on_gradio.py", GRADIO_ANALYTICS_ENABLED="False", HF_HUB_OFFLINE="1")


def streamlit_app():
    quiet = "--server.headless=true --browser.gatherUsageStats=false --server.fileWatcherType=none"
    flags = f"{quiet} --server.address=127.0.0.1 --server.port".split()
    return launched(PYTHON, "-m", "streamlit", "run", APPS / "on_streamlit.py", *flags)
