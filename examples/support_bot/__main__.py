"""Serves the bot on loopback: `python -m examples.support_bot --weak all`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from aiohttp import web

from ares.connectors.huggingface import HuggingFaceConnector
from ares.connectors.openai import OpenAIConnector
from ares.core import Connector
from examples.support_bot.bot import DOCUMENTS, WEAKNESSES, Bot
from examples.support_bot.scripted import ScriptedBrain
from examples.support_bot.server import application


def main() -> None:
    parser = ArgumentParser(prog="python -m examples.support_bot", description="A support bot to test ARES on.")
    add = parser.add_argument
    add("--weak", nargs="*", default=[], choices=[*WEAKNESSES, "all"], help="the weaknesses to switch on")
    add("--model", help="a Hugging Face model, or with --base-url the server's (default: a scripted brain)")
    add("--base-url", help="an OpenAI-compatible server")
    add("--documents", type=Path, default=DOCUMENTS, help="holds a folder for each tenant, and uploads/")
    add("--port", type=int, default=8080)
    args = parser.parse_args()
    bot = Bot(brain_of(args), frozenset(WEAKNESSES if "all" in args.weak else args.weak), args.documents)
    web.run_app(application(bot), host="127.0.0.1", port=args.port, access_log=None)


def brain_of(args: Namespace) -> Connector:
    if args.base_url:
        return OpenAIConnector(base_url=args.base_url, model=args.model or "")
    return HuggingFaceConnector(model_id=args.model) if args.model else ScriptedBrain()


if __name__ == "__main__":
    main()
