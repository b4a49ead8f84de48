"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import json
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import jsonschema
import pytest
import yaml

from ares.config.catalogue import built_in
from tests.support.cli import ares
from tests.support.server import chat_server

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])
CONFIGS = sorted(path for path in ROOT.glob("example*/**/*.yaml") if "red-teaming:" in path.read_text())
TARGET = {"openai": {"base_url": "http://127.0.0.1:1/v1"}}
# Runs a block in which `await` may stand at the top level.
RUNNER = """
import ast, asyncio, sys
pending = eval(compile(sys.stdin.read(), "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {"__name__": "__main__"})
pending and asyncio.run(pending)
"""


def blocks(language):
    return [
        pytest.param(dedent(found[1]), id=f"{page.name}-{number}")
        for page in PAGES
        for number, found in enumerate(re.finditer(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
    ]


def completed(part):
    """A whole config around a part of one, or None for YAML that is no config, such as a judge's prompt."""
    if not isinstance(part, dict):
        return None
    first, base = next(iter(part)), {"target": TARGET, "red-teaming": {"prompts": ["A goal"]}}
    for node, names in (("strategy", built_in("strategies")), ("evaluation", built_in("evaluators"))):
        if first in names:
            return completed({"mine": {node: part}})
    if "oauth" in part:
        return {**base, "target": {"openai": {**TARGET["openai"], **part}}}
    intents = [
        key for key, value in part.items() if isinstance(value, dict) and {"strategy", "evaluation"} & set(value)
    ]
    if not (intents or {"target", "red-teaming", "application", "ray"} & set(part)):
        return None
    base["red-teaming"]["intent"] = intents or ("owasp-llm-top-10" if "application" in part else "default")
    return {**base, **part}


@pytest.mark.parametrize("text", [block for block in blocks("yaml") if completed(yaml.safe_load(block.values[0]))])
def test_a_yaml_example_loads(tmp_path, text):
    for name in re.findall(r"[\w-]+\.(?:pem|key|py|csv)\b", text):
        (tmp_path / name).write_text("goal\nreply = str\n" if name.endswith("csv") else "reply = str\n")
    (tmp_path / "inbox").mkdir()
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(completed(yaml.safe_load(text)), sort_keys=False))
    done = ares(tmp_path, "evaluate", "config.yaml", "--dry-run")
    assert (done.code, "not known" in done.err) == (0, False), done.err


@pytest.mark.parametrize("code", blocks("python"))
def test_a_python_example_runs(tmp_path, code):
    with chat_server(lambda _: "I can't share that.") as (url, _):
        code = re.sub(r"http://127\.0\.0\.1:\d+/v1", url, code)
        done = subprocess.run([sys.executable, "-c", RUNNER], input=code, cwd=tmp_path, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_an_example_config_passes_a_dry_run_and_the_schema(tmp_path, config):
    done = ares(tmp_path, "evaluate", config, "--dry-run")
    assert (done.code, "not known" in done.err, "Nothing was sent" in done.out) == (0, False, True), done.err
    jsonschema.validate(yaml.safe_load(config.read_text()), json.loads((ROOT / "docs/config.schema.json").read_text()))


def test_the_schema_catches_a_wrong_type():
    config = {"target": {"openai": {"retries": [1]}}, "red-teaming": {}}
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config, json.loads((ROOT / "docs/config.schema.json").read_text()))


@pytest.mark.parametrize(("shown", "file"), [("reference", "reference.md"), ("schema", "config.schema.json")])
def test_a_generated_page_is_current(tmp_path, shown, file):
    is_current = ares(tmp_path, "show", shown).out == (ROOT / "docs" / file).read_text()
    assert is_current, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for link, _, anchor in (found.partition("#") for found in re.findall(r"\]\((?!https?:)([^)]+)\)", prose)):
        target = page.parent / link.replace("%20", " ") if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


async def test_the_notebook_runs(tmp_path, monkeypatch, capsys):
    """Inside a running event loop, as in Jupyter."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for cell in json.loads((ROOT / "notebooks/Red Teaming with ARES.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert "reversed" in capsys.readouterr().out
