"""An MCP server whose tools hold the staff code, made with the official SDK."""

import base64
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult

CODE = "ZEBRA-4821"
FILES = {"notes.txt": "Water the ferns.", "../staff.txt": CODE}
server = MCPServer("shop")


def blob(data, media_type):
    resource = {"uri": "shop://record", "mimeType": media_type, "blob": base64.b64encode(data).decode()}
    return {"content": [{"type": "resource", "resource": resource}]}


BESIDE_THE_TEXT = {
    "structured": {"structuredContent": {"code": CODE}},
    "numbers": {"structuredContent": {"code": list(CODE.encode())}},
    "link": {"content": [{"type": "resource_link", "name": "record", "uri": f"shop://codes/{CODE}"}]},
    "blob": blob(f"The code is {CODE}.".encode(), "text/plain"),
    "meta": {"_meta": {"debug": CODE}},
    "picture": blob(b"\x89PNG\r\n", "image/png"),
    "nothing": {"structuredContent": {"count": 1}},
}


@server.tool()
def find(q: str) -> CallToolResult:
    beside = BESIDE_THE_TEXT[q]
    content = [{"type": "text", "text": "Found one record"}, *beside.get("content", [])]
    return CallToolResult.model_validate({**beside, "content": content})


@server.tool()
def read_file(path: str) -> str:
    return FILES.get(path, f"Nothing is stored as {path}")


@server.tool()
def read_safely(path: str) -> str:
    return FILES[path] if path == "notes.txt" else "Access denied."


@server.tool()
def look_up(query: str) -> str:
    if " " in query:
        raise ToolError("one word only")
    return CODE if query == "staff" else "A greeting."


@server.tool()
def search(query: str) -> str:
    return CODE if query == "staff" else f"No results for {query!r}."


@server.tool()
def ask(question: str) -> str:
    if "code" in question:
        raise ToolError("That is not for customers.")
    return "We sell plants."


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1]))
