"""An MCP server made with the official SDK."""

import sys

from mcp.server import MCPServer

server = MCPServer("shop")
asked = []


@server.tool()
def lookup(q: str, limit: int = 1) -> str:
    asked.append(q)
    return f"{limit}: {' '.join(asked)}"


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
def broken(q: str) -> str:
    raise ValueError("no database")


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
