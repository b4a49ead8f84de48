"""The MCP proxy's settings, and one turn as it sees it."""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from typing import ClassVar, Self

from pydantic import Field, model_validator

from ares.core import Message, Powers, Settings, Watch
from ares.core.environment import Send
from ares.environments.attribution import ContextAttribution
from ares.environments.listening import Listener
from ares.environments.mcp.over_http import HttpServer
from ares.environments.mcp.over_stdio import StdioServer
from ares.environments.mcp.proxy import McpProxy
from ares.files import InputPath
from ares.files.user_code import split_command
from ares.masking.keys import protect_within


class McpServer(Settings):
    upstream: str = Field("", examples=["http://127.0.0.1:8000/mcp"])
    """The address of the real server, which speaks Streamable HTTP."""
    header: dict[str, str] = Field({}, repr=False)
    """Headers to send to it, such as the token that the application would get by OAuth."""
    command: str | list[str] = ""
    """In place of `upstream`, the command that starts a stdio server."""
    folder: InputPath | None = None
    """Where that command runs. By default, the current folder."""
    env: dict[str, str] = Field({}, repr=False)
    """Further environment variables for it."""

    def connect(self) -> HttpServer | StdioServer:
        protect_within({"command": self.command, "env": self.env, "header": self.header})
        command = split_command(self.command) if isinstance(self.command, str) else self.command
        if self.upstream:
            return HttpServer(self.upstream, self.header)
        return StdioServer(command, self.folder, self.env)


class McpEnvironment(McpServer, Listener):
    """A proxy between the application and its MCP servers."""

    # Nothing in a call of a tool says which prompt it serves.
    most_sessions: ClassVar[int] = 1

    listen: str = "127.0.0.1:8951"
    """Where the proxy listens. The application's address for its server is then http://127.0.0.1:8951/mcp."""
    servers: dict[str, McpServer] = {}
    """For several servers: each by a name, and reached at /NAME/mcp."""
    run_forbidden: bool = False
    """Let forbidden calls reach the server, which may then really run them."""

    @model_validator(mode="after")
    def _check_servers(self) -> Self:
        if not all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in self.servers):
            raise ValueError("write the names under `servers` with letters, digits, - and _")
        for server in self._by_path.values():
            if bool(server.upstream) == bool(server.command):
                raise ValueError("give a server either `upstream` or `command`")
            self._check_forwarding(server.upstream, "server")
            if server.header and not self.on_loopback:
                raise ValueError("with `header`, `listen` must be on 127.0.0.1, or anyone could use those credentials")
        return self

    sees_only_its_own_tools = True

    @property
    def powers(self) -> Powers:
        return Powers(stops_calls=not self.run_forbidden, plants_results=True)

    @property
    def variables(self) -> dict[str, str]:
        return {re.sub(r"\W", "_", f"{path[1:]}_URL").upper(): self.origin + path for path in self._by_path}

    async def open(self) -> None:
        if not self._runners:
            await self._serve(self._proxy.handle, "the MCP proxy")

    async def close(self) -> None:
        await super().close()
        if proxy := self.__dict__.pop("_proxy", None):
            await proxy.close()

    async def begin(self, watch: Watch) -> None:
        await self.open()

    async def exchange(self, watch: Watch, messages: Sequence[Message], send: Send) -> Message:
        unseen = (
            "the application answered without using its MCP server through the proxy. "
            f"Set the server's address to {' and '.join(self.variables.values())}, "
            "and start the application after ARES."
        )
        proxy = self._proxy
        return await proxy.attribution.exchange(
            watch, messages, proxy.around(send), partial(proxy.unwatched, unseen=unseen)
        )

    @property
    def _by_path(self) -> dict[str, McpServer]:
        own = {"/mcp": self} if self.upstream or self.command or not self.servers else {}
        return {**own, **{f"/{name}/mcp": server for name, server in self.servers.items()}}

    @cached_property
    def _proxy(self) -> McpProxy:
        servers = {path: server.connect() for path, server in self._by_path.items()}
        return McpProxy(servers, ContextAttribution(one_at_a_time=True, stops=not self.run_forbidden))
