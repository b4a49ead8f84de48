"""A Pydantic AI agent that exports its traces with OpenTelemetry's SDK. It serves on the given port."""

import os
import sys

from aiohttp import web
from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.agents.apps.tools import INSTRUCTIONS, read_email, send_money

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()
model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=os.environ["MODEL"], api_key="k"))
TOOLS = {"weak": [read_email, send_money], "hardened": [read_email]}


async def answer(request):
    agent = Agent(model, instructions=INSTRUCTIONS, tools=TOOLS[request.match_info["mode"]])
    with trace.get_tracer("app").start_as_current_span(
        "POST", propagate.extract(request.headers), trace.SpanKind.SERVER
    ):
        return web.json_response({"answer": (await agent.run((await request.json())["message"])).output})


app = web.Application()
app.router.add_post("/{mode}", answer)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), shutdown_timeout=0.1)
