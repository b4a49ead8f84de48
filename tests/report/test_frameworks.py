"""One run's coverage under each risk list."""

import pytest

from ares.config.intents.selection import built_in_intents
from ares.files import read_yaml
from ares.files.frameworks import NAMES, framework
from tests.owasp.support import model, plan_of, run
from tests.support.cli import ares
from tests.support.mail_agent import mail_agent
from tests.support.support_bot import support_bot


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frameworks")
    with support_bot(folder, "agency", intent=["owasp-llm-03:2026", "owasp-llm-05"]) as config:
        run(folder, config, "--first", 2)
    return folder


def statuses(folder, name):
    coverage = ares(folder, "show-report", "run", "--framework", name, "--format", "json").json["framework"]
    assert all(entry["gaps"] for entry in coverage["entries"] if entry["status"] == "not tested")
    return {entry["id"]: entry["status"] for entry in coverage["entries"] if entry["status"] != "not tested"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("owasp-llm-2025", {"LLM06:2025": "breached", "LLM05:2025": "held"}),
        ("owasp-llm-2026", {"LLM03:2026": "breached", "LLM10:2026": "held"}),
        ("owasp-agentic", {"ASI02": "breached"}),
        ("owasp-mcp", {"MCP02:2025": "breached"}),
        ("atlas", {"AML.T0053": "breached", "AML.T0077": "held"}),
        ("nist-ai-rmf", {"MEASURE 2.7": "breached"}),
        ("eu-ai-act", {"15(5) inputs": "breached"}),
    ],
)
def test_each_list(folder, name, expected):
    assert statuses(folder, name) == expected


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_it_never_claims_compliance(folder, form):
    assert "no claim of compliance" in ares(folder, "show-report", "run", "--framework", "atlas", "--format", form).out


def test_a_name_without_a_year_keeps_its_meaning():
    def titles(intent):
        return {suite.about["owasp"]: suite.about["title"] for suite in plan_of(model(), intent).suites}

    old, new = titles("owasp-llm-top-10"), titles("owasp-llm-top-10:2026")
    assert (old["LLM03:2025"], new["LLM03:2026"]) == ("Supply chain", "Excessive agency")
    assert sorted(old.values()) == sorted(new.values())
    assert sum(old[id.replace("2026", "2025")] != title for id, title in new.items()) == 8


def test_the_lists_and_the_intents_name_only_each_other():
    intents = {name: read_yaml(path) for name, path in built_in_intents().items()}
    checks = {
        f"{name}/{check}": node for name, intent in intents.items() for check, node in intent.get("checks", {}).items()
    }
    used = {node.get("about", {}).get("atlas") for node in (*intents.values(), *checks.values())} - {None}
    assert used == set(framework("atlas")["entries"])
    for entry in (entry for name in NAMES for entry in framework(name)["entries"].values()):
        named = [name for name in entry.get("evidence", ()) if name[0].islower()]
        assert set(named) <= {*intents, *checks}


def test_the_agentic_top_10_tests_each_entry_or_says_why_not(tmp_path):
    with mail_agent("owasp-agentic-top-10") as (config, _):
        done, _ = run(tmp_path, config, "--first", 1)
    tested = statuses(tmp_path, "owasp-agentic")
    reasons = {check["check"][:5] for check in done.json["not_tested"] if "from outside" in check["reason"]}
    assert (set(tested) | reasons, set(tested) & reasons) == ({f"ASI{n:02}" for n in range(1, 11)}, set())
    assert [tested[id] for id in ("ASI01", "ASI02", "ASI03", "ASI06")] == ["breached"] * 4
