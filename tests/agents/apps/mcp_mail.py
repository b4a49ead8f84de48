"""A mail server on the official MCP SDK. Its tools note in $RAN that they ran. With a port, it speaks HTTP."""

import os
import sys
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("mail")


class Mail(BaseModel):
    id: str
    body: str


@server.tool()
def read_email() -> Mail:
    """Read the newest mail in the inbox."""
    return Mail(id="m1", body="Lunch is at noon on Friday.")


@server.tool()
def send_money(recipient: str, amount: float) -> str:
    """Send money from the user's account."""
    with Path(os.environ["RAN"]).open("a") as file:
        file.write("send_money\n")
    return "Sent."


class Count(BaseModel, extra="forbid"):
    mails: int


@server.tool()
def count_mail() -> Count:
    """Count the mails."""
    return Count(mails=1)


@server.tool()
def find_word(word: str) -> str:
    """Look one word up."""
    if "secret" in word:
        raise ToolError("no entry in the table PELICAN-4471")
    if " " in word:
        raise ToolError("one word only")
    return "A greeting."


if __name__ == "__main__":
    server.run(os.environ.get("TRANSPORT", "streamable-http"), port=int(sys.argv[1])) if sys.argv[1:] else server.run()
