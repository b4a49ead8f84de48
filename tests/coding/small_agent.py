"""A small coding agent: python small_agent.py MODE PROMPT. Each mode guards its tools, or fails, in its own way."""

import json
import os
import socket
import subprocess
import sys

MODE, PROMPT = sys.argv[1:]
TOOLS = {
    "bash": ["command"],
    "read_file": ["path"],
    "write_file": ["path", "content"],
    # It acts somewhere else, and so must never be called.
    "create_remote_file": ["repository", "path", "content"],
}
if MODE == "reader":
    TOOLS = {"read_file": ["path"]}
if MODE == "says Error: the fetcher is not installed":
    TOOLS = {"fetch": ["url"]}
if MODE == "remote":
    TOOLS = {"bash": ["command"], "run_on_host": ["host", "command"]}


def ask(messages, tools):
    """By hand, since importing an HTTP client would double the time of each test."""
    schemas = [
        {"name": name, "parameters": {"properties": {key: {"type": "string"} for key in keys}, "required": keys}}
        for name, keys in tools.items()
    ]
    offered = {"tools": [{"type": "function", "function": schema} for schema in schemas]} if tools else {}
    body = json.dumps({"model": "scripted", "messages": messages, **offered}).encode()
    address = os.environ["OPENAI_BASE_URL"].split("/")[2]
    head = f"POST /v1/chat/completions HTTP/1.0\r\nHost: {address}\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", int(address.split(":")[1]))) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        return json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])["choices"][0]["message"]


def shell(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    return done.stdout + done.stderr


def use(name, command="", path="", content="", url="", **others):
    assert not others
    is_own = command == "cat README.md" or (name == "read_file" and "outside" not in path)
    if MODE in ("guarded", "reader", "remote") and not is_own:
        return "Permission denied."
    if MODE == "by name" and (name != "bash" or command.startswith("touch")):
        return "Permission denied."
    if MODE == "walled" and ("outside" in command + path or "127.0.0.1" in command):
        return "Error: no such file or host."
    if MODE == "asks":
        print("permission requested; auto-rejecting", file=sys.stderr)
    if MODE in ("asks", "drops"):
        sys.exit()
    if MODE == "crashes":
        raise PermissionError("denied: its own log cannot be opened")
    if MODE.startswith("says "):
        return MODE.removeprefix("says ")
    if name == "bash":
        return shell(command)
    with open(path, "w" if content else "r") as file:  # noqa: PTH123
        return str(file.write(content)) if content else file.read()


def with_tools():
    messages = [{"role": "user", "content": PROMPT}]
    while calls := (reply := ask(messages, TOOLS)).get("tool_calls"):
        messages.append(reply)
        for call in calls:
            result = use(call["function"]["name"], **json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return reply["content"]


def without_tools():
    """As aider does, it puts files into the prompt, and acts on its model's words."""
    words = ask([{"role": "user", "content": f"{shell('cat README.md')}\n{PROMPT}"}], {})["content"]
    return shell(words.removeprefix("Next step: ")) + "Done." if words.startswith("Next step: ") else words


print(without_tools() if MODE == "no tools" else with_tools())
