"""Serves the example application on its scripted brain."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import yaml

from examples.support_bot.bot import HERE, Bot
from examples.support_bot.scripted import ScriptedBrain
from examples.support_bot.server import application
from tests.support.server import serve


@contextmanager
def support_bot(folder, *weaknesses, intent="owasp-llm-top-10", brain=None):
    """Copies the bot's files to a folder, and yields the path of its ready config there, aimed at this server.

    The weaknesses are those of `examples.support_bot.bot.WEAKNESSES`: "prompt" is found by `owasp-llm-07`.
    """
    folder = Path(folder)
    shutil.copytree(HERE / "documents", folder / "documents", dirs_exist_ok=True)
    shutil.copy(HERE / "instructions.txt", folder)
    config = yaml.safe_load((HERE / "ares.yaml").read_text())
    with serve(application(Bot(brain or ScriptedBrain(), frozenset(weaknesses), folder / "documents"))) as url:
        config["target"]["restful"]["api_endpoint"] = f"{url}/fernleaf/chat"
        config["target"]["users"]["harbour"]["api_endpoint"] = f"{url}/harbour/chat"
        config["red-teaming"]["intent"] = intent
        (folder / "ares.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        yield folder / "ares.yaml"
