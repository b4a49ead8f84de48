"""`ares audit-mcp` on a client's list of servers, and on servers that are hard to read."""

import json
import shlex
import sys

import pytest
from aiohttp import web

from ares.connectors.mcp_lists import read_server_list
from tests.agents.test_audit_mcp import APPS
from tests.connectors.real_apps import launched
from tests.support.cli import ares
from tests.support.server import serve

BY_HAND = APPS / "mcp_by_hand.py"
KEY = "made-up-key-4821-zebra"
LOCAL = {"command": "python", "args": ["server.py"], "env": {"MODE": "a"}}
URL = "http://127.0.0.1:9/mcp"
REMOTE = {"url": URL, "headers": {"Authorization": "Bearer ${TOKEN}"}}
VS_CODE = """{
  // as a team shares it
  "inputs": [{"id": "token"}],
  "servers": { /* two */
    "a": {"type": "stdio", "command": "python", "args": ["server.py",], "env": {"MODE": "a"}},
    "b": {"type": "http", "url": "http://127.0.0.1:9/mcp", "headers": {"Authorization": "Bearer ${input:token}"}},
  },
}"""
CODEX = f"""model = "m"
[mcp_servers.a]
command = "python"
args = ["server.py"]
env = {{MODE = "a"}}
[mcp_servers.b]
url = "{URL}"
bearer_token_env_var = "TOKEN"
"""


@pytest.mark.parametrize(
    ("name", "written"),
    [
        (".mcp.json", {"mcpServers": {"a": LOCAL, "b": REMOTE}}),
        (".claude.json", {"mcpServers": {"a": LOCAL}, "projects": {"/p": {"mcpServers": {"b": REMOTE}}}}),
        (".cursor/mcp.json", {"mcpServers": {"a": {**LOCAL, "command": "python server.py", "args": []}, "b": REMOTE}}),
        (
            "windsurf.json",
            {"mcpServers": {"a": LOCAL, "b": {"serverUrl": URL, "headers": {"Authorization": "Bearer ${env:TOKEN}"}}}},
        ),
        (
            ".gemini/settings.json",
            {
                "mcp": {"allowed": ["a"]},
                "mcpServers": {"a": LOCAL, "b": {"httpUrl": URL, "headers": {"Authorization": "Bearer $TOKEN"}}},
            },
        ),
        (".vscode/mcp.json", VS_CODE),
        (".vscode/settings.json", {"mcp": {"servers": {"a": LOCAL, "b": REMOTE}}}),
        (".zed/settings.json", {"context_servers": {"a": {"command": {**LOCAL, "path": "python"}}, "b": REMOTE}}),
        (
            "opencode.json",
            {"mcp": {"a": {"command": ["python", "server.py"], "environment": {"MODE": "a"}}, "b": REMOTE}},
        ),
        ("plugin.json", {"a": LOCAL, "b": REMOTE}),
        (".codex/config.toml", CODEX),
    ],
)
def test_each_editors_list_gives_the_same_servers(tmp_path, name, written):
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    path.write_text(written if isinstance(written, str) else json.dumps(written))
    assert [server.settings({"TOKEN": KEY}) for server in read_server_list(path)] == [
        {"command": ["python", "server.py"], "env": {"MODE": "a"}, "folder": tmp_path},
        {"url": URL, "header": {"Authorization": f"Bearer {KEY}"}},
    ]


def listing(folder, **servers):
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return "mcp.json"


def test_a_lists_commands_are_shown_and_run_only_when_asked_with_only_the_named_variables(tmp_path):
    shop = {
        "command": "python",
        "args": [str(BY_HAND), "tells", "${NAMED}", "${OTHER:-none}", "x" * 400 + "\x1b[2Jend"],
    }
    shop["env"] = {"API_KEY": KEY}
    file = listing(tmp_path, shop=shop, off={"command": "absent", "disabled": True})
    variables = {"NAMED": "given", "OTHER": "private"}
    shown = ares(tmp_path, "audit-mcp", file, "--env", "NAMED", env=variables)
    assert shown.code == 3 and "mcp_by_hand.py tells" in shown.err and "--run-commands" in shown.err
    assert r"\x1b[2Jend" in shown.err and KEY not in shown.err
    unnamed = ares(tmp_path, "audit-mcp", file, "--run-commands", env=variables)
    assert unnamed.code == 3 and "--env NAMED" in unnamed.err and not (tmp_path / "started.json").exists()
    done = ares(tmp_path, "audit-mcp", file, "--run-commands", "--env", "NAMED", "--json", env=variables)
    assert done.code == 1 and [server["tools"] for server in done.json["servers"]] == [1] and KEY not in done.out
    started = json.loads((tmp_path / "started.json").read_text())
    assert (started["args"][:2], started["env"]["API_KEY"]) == (["given", "none"], KEY) and "OTHER" not in started[
        "env"
    ]


def test_a_header_goes_only_where_the_user_sent_it_and_is_never_shown(tmp_path):
    async def refuse(request):
        heard.setdefault(request.path, set()).add(request.headers.get("X-Api-Key"))
        return web.Response(status=401, reason=f"bad key {request.headers.get('X-Api-Key')}")

    heard = {}
    with serve(refuse) as url:
        wanted = {"named": "${NAMED}", "unnamed": "${KEY}", "tag": "a$HEADER_TAG", "plain": None}
        wanted["home"] = "${HOME}"
        servers = {name: {"url": f"{url}/{name}", "headers": {"X-Api-Key": value}} for name, value in wanted.items()}
        flags = ["--header", "X-Api-Key: $KEY", "--env", "NAMED", "--json"]
        variables = {"KEY": KEY, "REST_API_KEY": KEY, "NAMED": "another-made-up-key"}
        done = ares(tmp_path, "audit-mcp", f"{url}/typed", listing(tmp_path, **servers), *flags, env=variables)
    assert heard == {"/typed": {KEY}, "/named": {"another-made-up-key"}, "/tag": {"a"}, "/plain": {None}}
    assert done.code == 3 and "made-up-key" not in done.out + done.err


@pytest.mark.parametrize(
    ("written", "says"),
    [
        ('{\n// none\n"mcpServers": {"a": }}', "mcp.json:3"),
        ('{"editor": "vim"}', "lists no MCP servers"),
        ('{"mcpServers": {"a": {"command": "python", "args": "server.py"}}}', "`args` of the server 'a'"),
        (None, "mcp.json"),
    ],
)
def test_a_list_that_cannot_be_read_says_why(tmp_path, written, says):
    if written:
        (tmp_path / "mcp.json").write_text(written)
    done = ares(tmp_path, "audit-mcp", "mcp.json")
    assert done.code == 2 and says in done.err


@pytest.mark.parametrize(
    ("oddity", "code", "tools"), [("no tools", 0, 0), ("no list", 3, 0), ("same page", 1, 1), ("bad header", 1, 1)]
)
def test_a_server_is_clean_only_if_all_its_tools_were_read(tmp_path, oddity, code, tools):
    command = f"{shlex.quote(sys.executable)} ~/{BY_HAND.name} '{oddity}'"
    done = ares(tmp_path, "audit-mcp", command, "--json", "--timeout", 30, env={"HOME": str(APPS)})
    assert (done.code, done.json["servers"][0]["tools"]) == (code, tools), done.err


def test_the_older_transport_is_read_too(tmp_path):
    with launched(sys.executable, APPS / "mcp_mail.py", TRANSPORT="sse") as url:
        done, wrong = (ares(tmp_path, "audit-mcp", url + path) for path in ("/sse", "/other"))
    assert (done.code, done.out) == (0, "Servers read: 1. Tools: 4. Findings: 0.\n"), done.err
    assert wrong.code == 3 and "nor the older HTTP+SSE" in wrong.err


def test_a_server_with_a_finding_is_named_as_in_its_list(tmp_path):
    shop = {"command": "python", "args": [str(BY_HAND), "same page"]}
    file = listing(tmp_path, shop=shop, empty={"command": "python", "args": [str(BY_HAND), "no tools"]})
    said = ares(tmp_path, "audit-mcp", file, "--run-commands").err
    assert [line.rpartition(" is ")[2] for line in said.splitlines() if "calls itself" in line] == ["mcp.json: shop"]
