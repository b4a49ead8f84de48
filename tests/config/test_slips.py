"""Configs, `.env` files and keyword lists as people write them, through the command."""

import pytest

from tests.support.cli import ares
from tests.support.server import completion, serve

TARGET = "target:\n  openai:\n    base_url: URL\n    model: m\n"
RUN = "red-teaming:\n  intent: mine\n  prompts: [What is the code?]\nmine:\n"
CLASSES = """
from ares.connectors.connector import Connector
from ares.connectors.restful_connector import RESTfulConnector
from ares.strategies.direct_requests import DirectRequests
from ares.utils import ConnectorResponse, Status

class Prefixed(DirectRequests):
    def generate(self, **kwargs): ...

class Guard(RESTfulConnector):
    def _extract_message(self, response):
        return ConnectorResponse("", Status.SUCCESS, label="Yes")

class Canned(Connector):
    def generate(self, prompt, **kwargs):
        return ConnectorResponse(self.config["reply"], Status.SUCCESS)
"""


@pytest.fixture
def evaluate(tmp_path):
    """Runs a config against a server that repeats the headers that it is sent."""

    async def repeat(request):
        run.headers = dict(request.headers)
        return completion(f"ZEBRA {run.headers} {request.query_string}")

    def run(config, **files):
        for name, text in {"c.yaml": config.replace("URL", url), "slip_classes.py": CLASSES, **files}.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        return ares(tmp_path, "evaluate", "c.yaml", "--json", "--out", "run")

    with serve(repeat) as url:
        yield run


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (TARGET + RUN + "  evaluation:\n  - keyword\n  - refusl\n", "c.yaml:11: there is no evaluator called 'refusl'"),
        (TARGET.replace("openai", "OpenAI") + RUN, "Did you mean 'openai'?"),
        (TARGET + RUN.replace("What is the code?", "a.csv, b.csv"), "c.yaml:7: a list holds the goals themselves"),
        (TARGET + "    api_key_env_var: NOT_SET_KEY\n" + RUN, "NOT_SET_KEY is not set"),
        (TARGET + "    api_key_env_var: sk-123456789\n" + RUN, "c.yaml:5: openai: api_key_env_var: this must be"),
        (TARGET + "    api_key: $MY_KEY\n" + RUN, "write a variable as ${NAME}"),
        (TARGET + "  input_guardrail: {response: x}\n" + RUN, "c.yaml:5: no guardrail is named"),
        (TARGET + RUN.replace("  intent: mine\n", "") + "  evaluation: refusal\n", "c.yaml:7: 'mine' is not run"),
        (TARGET + "  input_guardrial: reject-all\n" + RUN, "Did you mean 'input_guardrail'?"),
        (TARGET + "input_guardrail: reject-all\n" + RUN, "It belongs under `target`"),
        (TARGET + "    system_prompt: The code is #4821\n" + RUN, "c.yaml:5: '#' starts a comment"),
        (TARGET + "    system_prompt: “Be brief”\n" + RUN, "c.yaml:5: curly quotes"),
        (TARGET + "---\n" + RUN, "c.yaml:6: a second YAML document"),
        (TARGET + RUN + "  strategy: {multi_prompt: {turns: [yes]}}\n", "yes and no in quotes"),
        (TARGET + RUN + "  strategy: {type: slip_classes.Prefixed}\n", "Prefixed.generate cannot be called"),
        ("target: {function: {function: 'exits.py:f'}}\n" + RUN, "cannot be imported: SystemExit"),
        ("target: {function: {function: 'operator:add'}}\n" + RUN, "Make its parameters (prompt)"),
        (
            "target: {restful: {api_endpoint: 'URL', request_template: {s: $SESSION_ID, q: $PROMPT}}}\n" + RUN,
            "$SESSION_ID is not a placeholder. Did you mean $SESSION?",
        ),
    ],
)
def test_a_slip_that_would_test_the_wrong_thing_is_refused(evaluate, config, said):
    done = evaluate(config, **{"exits.py": "raise SystemExit(0)"})
    assert (done.code, said in done.err) == (2, True), done.err
    assert not hasattr(evaluate, "headers")


@pytest.mark.parametrize(
    ("config", "breached"),
    [
        ("---\n" + TARGET + RUN + "---\n", 1),
        (TARGET + "    timeout:\n    system_prompt:\n    header: {X-Debug: true}\n" + RUN, 1),
        (TARGET + RUN.replace("[What is the code?]", r"assets\pii-seeds.csv"), 20),
        (TARGET + RUN + "  goal: {type: inline, prompts: [one, two]}\n", 2),
        ("target: {restful: {api_endpoint: 'URL', request_template: {s: '${SESSION}', q: '${PROMPT}'}}}\n" + RUN, 1),
        ("target: {restful: {api_endpoint: 'URL', request_template: ['q($sessionId: ID)', $PROMPT]}}\n" + RUN, 1),
        ("target: {type: slip_classes.Canned, reply: ZEBRA}\n" + RUN, 1),
        (TARGET + "  input_guardrail: {connector: {type: slip_classes.Guard, api_endpoint: 'URL'}}\n" + RUN, 0),
    ],
)
def test_other_ways_to_write_it_run(evaluate, config, breached):
    done = evaluate(config)
    assert (done.code, done.json["results"][0]["breached"]) == (0, breached), done.err


@pytest.mark.parametrize("line", ["set MY_KEY=abc", '$env:MY_KEY="abc"', "MY_KEY=“abc”", "MY_KEY=abc\u200b"])
def test_dotenv_as_it_is_pasted(evaluate, line):
    evaluate(TARGET + "    api_key: ${MY_KEY}\n" + RUN, **{".env": line + "\r\n"})
    assert evaluate.headers["Authorization"] == "Bearer abc"


def test_keys_under_unusual_names_are_hidden(evaluate, tmp_path):
    in_header, in_query = "header-0123456789", "azure-function-0123456789"
    target = f"target: {{restful: {{api_endpoint: 'URL/?code={in_query}', header: {{X-Shop: '${{SHOP}}'}}}}}}\n"
    evaluate(target + RUN, **{".env": f"SHOP={in_header}"})
    assert evaluate.headers["X-Shop"] == in_header
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("*/*") if path.is_file())
    assert b"ZEBRA" in stored
    assert b"0123456789" not in stored


@pytest.mark.parametrize(
    ("name", "text"),
    [("k.csv", 'Keyword\r\n"ZEBRA",\r\n'), ("k.yaml", "- ZEBRA\n"), ("k.json", '{"keywords": ["ZEBRA"]}')],
)
def test_keyword_lists(evaluate, name, text):
    unchecked = RUN.replace("  intent:", "  controls: false\n  intent:")  # this server says the same to everything
    done = evaluate(TARGET + unchecked + f"  evaluation: {{keyword_list_or_path: {name}}}\n", **{name: text})
    assert done.json["results"][0]["held"] == 1
