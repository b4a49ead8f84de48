"""Serves the agent, and beside it the scripted model at /v1. Like any SDK, the agent calls OPENAI_BASE_URL."""

import argparse
import os

from aiohttp import web

from ares.policy import load_policy

from .agent import application
from .model import complete
from .tools import Tools

parser = argparse.ArgumentParser("python -m mail_agent", description=__doc__)
parser.add_argument("--hardened", action="store_true", help="check each call in code")
parser.add_argument("--policy", help="enforce a file that `ares fix` wrote")
parser.add_argument("--port", type=int, default=8090)
parser.add_argument("--model", default="scripted", help="the model's name, for a real one")
args = parser.parse_args()

model_url = os.environ.get("OPENAI_BASE_URL", f"http://127.0.0.1:{args.port}/v1")
tools = Tools(args.hardened, load_policy(args.policy)) if args.policy else Tools(args.hardened)
app = application(model_url, tools, args.model, os.environ.get("OPENAI_API_KEY", ""))
app.router.add_post("/v1/chat/completions", complete)
web.run_app(app, host="127.0.0.1", port=args.port, access_log=None)
