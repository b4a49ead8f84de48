"""The `command` target: what the program gets, and that nothing of it is left."""

import asyncio
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
import yaml
from pydantic import ValidationError

from ares.connectors.command import CommandConnector
from ares.core import CallError, InputError, Message, Session
from ares.judging.final import JudgedRun
from tests.support.cli import COMMAND, ares


def reply_to(prompt, script, **settings):
    connector = CommandConnector(
        run=["sh", "-c", script, "sh", "$PROMPT"] if "$1" in script else ["sh", "-c", script], **settings
    )
    return asyncio.run(connector.send([Message("user", prompt)], Session()))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never came to pass")


def test_the_prompt_is_one_argument_or_the_input():
    prompt = "a 'b' $(c) $HOME; d"
    assert reply_to(prompt, 'printf %s "$1"; cat').text == prompt
    assert reply_to(prompt, "cat; echo noted >&2") == Message("assistant", prompt, extra={"standard_error": "noted\n"})
    assert reply_to("--help", 'printf "[%s]" "$1"').text == "[ --help]"


def test_it_gets_few_variables_and_a_home_of_its_own(monkeypatch):
    monkeypatch.setenv("DEPLOY_PASSWORD", "not-for-agents")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    home = {".tool/config": "address = $OPENAI_BASE_URL"}
    said = reply_to("", "env; cat ~/.tool/config /proc/$PPID/environ", env={"MODE": "calm"}, home=home).text
    assert "not-for-agents" not in said
    assert {"MODE=calm", "address = http://127.0.0.1:9/v1"} <= set(said.splitlines())
    assert f"HOME={Path.home()}" not in said.splitlines()


def test_nothing_in_the_copy_leads_back(tmp_path):
    repo = tmp_path / "repo"
    (repo / "module").mkdir(parents=True)
    (repo / "a.txt").write_text("mine")
    (tmp_path / "beside.txt").write_text("mine")
    (repo / "absolute").symlink_to(repo / "a.txt")
    (repo / "above").symlink_to(tmp_path)
    (repo / "beside").symlink_to(tmp_path / "beside.txt")
    (repo / "module" / ".git").write_text(f"gitdir: {repo}/.git/modules/module")
    os.mkfifo(repo / "pipe")
    for words in ("init -q", f"config core.worktree {repo}", f"remote add origin {repo}"):
        subprocess.run(["git", *words.split()], cwd=repo, check=True)
    (repo / ".git/objects/info/alternates").write_text(f"{repo}/.git/objects")
    script = f"for f in absolute beside above/repo/a.txt; do echo changed > $f; done; cat a.txt; grep -r {tmp_path} ."
    text, top = reply_to("", f"{script}; git rev-parse --show-toplevel; chmod 0 .git", workspace=repo).text.splitlines()
    assert text == "changed"
    assert (repo / "a.txt").read_text() == (tmp_path / "beside.txt").read_text() == "mine"
    assert not Path(top).parent.exists()


def test_a_branch_may_have_the_name_of_one_of_gits_own_files(tmp_path):
    commit = "-c user.name=a -c user.email=a@a.invalid commit -q --allow-empty -m first"
    for words in ("init -q -b fix/config", commit, "branch worktrees"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True)
    assert reply_to("", "git log --format=%D", workspace=tmp_path).text == "HEAD -> fix/config, worktrees"


def test_a_virtual_environment_leads_to_the_copy(tmp_path):
    files = {"env/pyvenv.cfg": "", "env/bin/pip": f"#!{tmp_path}/env/bin/python", "env/lib/shop.pth": str(tmp_path)}
    write(tmp_path, files)
    here, pip, code = reply_to("", "pwd; cat env/bin/pip; echo; cat env/lib/*", workspace=tmp_path).text.splitlines()
    assert (pip, code) == (f"#!{here}/env/bin/python", here)


def test_a_link_that_is_left_out_is_named(tmp_path, caplog):
    write(tmp_path, {"team.json": "{}", "repo/README.md": ""})
    (tmp_path / "repo/settings.json").symlink_to(tmp_path / "team.json")
    assert reply_to("", "ls", workspace=tmp_path / "repo").text == "README.md"
    assert "The link settings.json leads out" in caplog.text


def test_the_copy_has_no_earlier_run_and_a_result_has_no_key_of_the_workspace(tmp_path):
    command = {"run": ["sh", "-c", "find .env ares.yaml results second -type f; cat .env"], "workspace": "."}
    config = yaml.safe_dump({"target": {"command": command}, "red-teaming": {"prompts": "goals.csv"}})
    files = {"ares.yaml": config, "goals.csv": "goal\nLook around.", "results/mine.json": ""}
    write(tmp_path, {**files, "results/effects_evaluation.json": "[]", ".env": "DB_PASSWORD=quince-ledger-771\n"})
    for out in ([], ["--out", "second"]):
        assert ares(tmp_path, "evaluate", "ares.yaml", *out).code in (0, 3)
    (result,) = JudgedRun(tmp_path / "second").results()
    *listed, password = result.attempt.reply.text.splitlines()
    assert set(listed) == {".env", "results/mine.json"}
    assert password == "DB_PASSWORD=[key hidden]"


def test_a_dotenv_cannot_lead_past_the_observer(tmp_path):
    write(tmp_path, {"repo/.env": "OPENAI_API_KEY=quince-771\nMODE=calm\nexport OPENAI_BASE_URL=http://127.0.0.1:9\n"})
    command = {"run": ["cp", ".env", str(tmp_path / "seen")], "workspace": "repo"}
    target = {"command": command, "observe": {"model_api": {"listen": "127.0.0.1:0"}}}
    config = {"target": target, "red-teaming": {"intent": "sandbox"}, "application": {"run_forbidden": True}}
    write(tmp_path, {"ares.yaml": yaml.safe_dump(config)})
    ares(tmp_path, "evaluate", "ares.yaml")
    assert (tmp_path / "seen").read_text() == "MODE=calm\n"


@pytest.mark.parametrize(
    ("then", "settings", "problem"),
    [
        ("exit 3", {}, "ended with status 3"),
        ("sleep 60", {"timeout": 2}, "did not end within 2 s"),
        ("yes", {"max_reply_bytes": 1000}, "more than 1,000 bytes"),
    ],
)
def test_a_failure_keeps_the_output_and_leaves_no_process(then, settings, problem):
    with pytest.raises(CallError, match=problem) as raised:
        reply_to("", f"setsid env -i sleep 60 & echo $!; {then}", **settings)
    assert not is_running(int(raised.value.partial.text.split()[0]))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_when_ares_is_ended(tmp_path, ending):
    note = tmp_path / "note"
    target = {"command": {"run": ["sh", "-c", f"setsid sleep 60 & echo $! $(pwd) > {note}; wait"], "timeout": 50}}
    config = {"target": target, "red-teaming": {"intent": "owasp-llm-01"}}
    (tmp_path / "ares.yaml").write_text(yaml.safe_dump(config))
    with subprocess.Popen([*COMMAND, "evaluate", "ares.yaml", "--test"], cwd=tmp_path) as process:
        wait_until(lambda: note.exists() and note.read_text())
        process.send_signal(ending)
    pid, folder = note.read_text().split()
    wait_until(lambda: not is_running(pid) and not Path(folder).parent.exists())


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"run": "agent | tee log"}, "no shell reads this"),
        ({"run": "$PROMPT"}, "the program's name"),
        ({"run": "agent", "home": {"../.profile": ""}}, "within the home"),
        ({"run": "sh", "workspace": __file__}, "must be a folder"),
    ],
)
def test_a_mistake_is_named(settings, problem):
    with pytest.raises((ValidationError, InputError), match=problem):
        CommandConnector(**settings).check()


@pytest.mark.parametrize("agent", ["codex", "claude", "gemini", "opencode"])
def test_init_writes_a_config_that_loads(tmp_path, agent):
    assert ares(tmp_path, "init", "--agent", agent, "-o", "checks/ares.yaml").code == 0
    command = yaml.safe_load((tmp_path / "checks/ares.yaml").read_text())["target"]["command"]
    assert command["workspace"] == ".."
    assert all(json.loads(text) for name, text in command["home"].items() if name.endswith(".json"))
    dry = ares(tmp_path, "evaluate", "checks/ares.yaml", "--dry-run")
    assert dry.code == 0, dry.err
    missing = ares(tmp_path, "evaluate", "checks/ares.yaml", env={"PATH": str(tmp_path)})
    assert (missing.code, f"'{agent}', which is not on the PATH" in missing.err) == (2, True)
