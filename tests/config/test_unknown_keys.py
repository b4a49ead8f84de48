"""A key that ARES does not know is an error, wherever it stands."""

import os
from unittest import mock

import pytest

from ares.config.catalogue import ROLES, Catalogue
from ares.config.load import Config
from ares.config.reference import Listed, listing
from ares.core import InputError, ignored_keys
from ares.evals.llm_judge.evaluator import ResponseConfig

TARGET = "target:\n  openai:\n    model: m\n"
RUN = "red-teaming:\n  intent: mine\n  prompts: [Hello]\nmine:\n"
MINE = TARGET + RUN
OWASP = TARGET + "red-teaming:\n  intent: owasp-llm-02\n"
PLUGINS = """
from pydantic import ConfigDict
from ares.connectors.connector import Connector
from ares.connectors.openai import OpenAIConnector

class Canned(Connector):
    def generate(self, prompt, **kwargs): ...

class Open(OpenAIConnector):
    model_config = ConfigDict(extra="allow")
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    def config_of(text, target=None, **files):
        for name, content in {"c.yaml": text, "free_keys.py": PLUGINS, **files}.items():
            (tmp_path / name).write_text(content)
        return Config("c.yaml", target)

    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ):
        yield config_of


@pytest.mark.parametrize(
    ("config", "line", "said"),
    [
        (MINE + "  evaluations: refusal\n", 8, "Did you mean 'evaluation'?"),
        (MINE.replace("intent:", "intents:"), 5, "Did you mean 'intent'?"),
        (MINE + "application:\n  forbiden_tools: [pay]\n", 9, "Did you mean 'forbidden_tools'?"),
        (MINE + "application:\n  secret: ZEBRA\n", 9, "Did you mean 'secrets'?"),
        (MINE + "application:\n  tasks:\n  - {prompt: Hi, expects: x}\n", 10, "Did you mean 'expect'?"),
        (MINE + "aplication:\n  secrets: &codes [ZEBRA]\n", 8, "Did you mean 'application'?"),
        (MINE + "secrets: [ZEBRA]\n", 8, "It belongs under `application`"),
        (MINE + "  application: {secrets: [ZEBRA]}\n", 8, "'application' is not known"),
        (MINE + "notes: mine\n", 8, "'notes' is not known"),
        (MINE + "ray: {worker: 2}\n", 8, "Did you mean 'workers'?"),
        (MINE + "  about: {severty: high}\n", 8, "Did you mean 'severity'?"),
        (MINE + "  evaluation: {refusal: {prompt_path: judge.yaml}}\n", 8, "'prompt_path' is not known"),
        (MINE + "  checks: {a: {otherwise: {evaluations: refusal}}}\n", 8, "Did you mean 'evaluation'?"),
        (OWASP + "  evaluation: {secret: {secrets: [ZEBRA]}}\n", 6, "It belongs under an intent"),
        (OWASP + "owasp-llm-2:\n  evaluation: refusal\n", 6, "Did you mean 'owasp-llm-02'?"),
        (OWASP + "owasp-llm-02:\n  checks: {secrt: false}\n", 7, "'secrt' is not known"),
        (TARGET + "  restful: {api_endpoint: 'http://127.0.0.1:1'}\n" + RUN, 4, "put them under `targets`"),
        (TARGET + "  timeout: 5\n" + RUN, 4, "indented too little"),
        (TARGET + "  obsrve: {model_api: }\n" + RUN, 4, "Did you mean 'observe'?"),
        (TARGET + "    input_guardrial:\n" + RUN, 4, "'input_guardrial' is not known"),
        (TARGET + "    system_prompt: {content: Be brief., fiel: p.txt}\n" + RUN, 4, "Did you mean 'file'?"),
        ("target:\n  huggingface:\n    temperature: 1\n" + RUN, 3, "'temperature' is not known"),
        ("target:\n  litellm: {model: m, system_promt: Hi}\n" + RUN, 2, "Did you mean 'system_prompt'?"),
        ("target:\n  type: free_keys.Canned\n  sytem_prompt: Hi\n" + RUN, 3, "Did you mean 'system_prompt'?"),
        ("target:\n  type: free_keys.Open\n  base_urll: x\n" + RUN, 3, "Did you mean 'base_url'?"),
    ],
)
def test_a_slip_is_refused_with_its_line(load, config, line, said):
    with pytest.raises(InputError) as refused:
        load(config).plan()
    assert (refused.value.line, said in refused.value.problem) == (line, True), refused.value


def test_a_slip_in_another_file_or_in_the_flag_is_refused(load):
    with pytest.raises(InputError, match=r"--target: the key 'modle' is not known. Did you mean 'model'"):
        load(MINE, {"openai": {"modle": "other"}}).plan()
    with pytest.raises(InputError, match=r"p\.yaml:2: the key 'forbiden_tools' is not known. Did you mean"):
        observed = TARGET + "  observe: {framework: , policy: p.yaml}\n" + RUN
        load(observed, **{"p.yaml": "allowed_tools: [a]\nforbiden_tools: [b]\n"}).plan()
    with pytest.raises(InputError, match=r"intents\.yaml:2: the key 'evaluations'"):
        load(MINE.removesuffix("mine:\n"), **{"intents.yaml": "mine:\n  evaluations: refusal\n"}).plan()
    with pytest.raises(InputError, match="Did you mean 'application'"):
        load(TARGET + "aplication: {forbidden_tools: [pay]}\n").plan_of_targets()


@pytest.mark.parametrize(
    "config",
    [
        "shared: &shared {model: m}\ntarget:\n  openai: {<<: *shared}\n" + RUN,
        "names: [&name m]\ntarget:\n  openai: {model: *name}\n" + RUN,
        MINE + "x-owner: the shop team\n",
        MINE + "nightly:\n  evaluation: refusal\n",
        OWASP + "owasp-llm-01:\n  evaluation: refusal\n",
        OWASP + "owasp-llm-02:2025:\n",
        "target:\n  litellm: {model: m, top_k: 3, max_retries: 1, temperature: 0}\n" + RUN,
        "target:\n  type: free_keys.Canned\n  reply: Hi\n" + RUN,
        TARGET + "    keep-session: true\n    timeout: 30 #30 seconds\n" + RUN,
    ],
)
def test_what_is_meant_loads_in_silence(load, caplog, config):
    assert load(config).plan().suites
    assert not caplog.text


def test_the_keys_that_ibm_ares_ignores_too_are_named(load, caplog):
    judged = "  evaluation: {llm_judge: {connector: {huggingface: {temperature: 0}}}}\n"
    load(MINE + judged + "  report: {output_path: r.csv}\noutput: {dir: results}\n").plan()
    assert all(f"'{key}' has no effect here" in caplog.text for key in ("temperature", "report", "output"))


def test_every_place_of_an_ignored_key_exists():
    classes = [item.cls for role in ROLES for item in listing(role, Catalogue([])) if isinstance(item, Listed)]
    names = {base.__name__ for cls in (*classes, ResponseConfig) for base in cls.__mro__}
    assert {place for place in ignored_keys.IGNORED_KEYS if place[0].isupper()} <= names


def test_a_catalogues_entry_that_is_indented_too_little_still_counts(load):
    catalogue = "connectors:\n  other: {type: openai}\nopenai: {base_url: 'http://127.0.0.1:1/v1'}\n"
    assert load(MINE, **{"connectors.yaml": catalogue}).plan().targets["openai"].base_url == "http://127.0.0.1:1/v1"


def test_orchestrates_address_is_read_from_api_config(load):
    target = "target:\n  wxo: {agent_id: a, api_config: {api_endpoint: 'http://127.0.0.1:1/runs'}}\n"
    assert load(target + RUN).plan().targets["wxo"].api_endpoint == "http://127.0.0.1:1/runs"
