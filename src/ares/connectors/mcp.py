"""A tool on an MCP server, through the official SDK."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import cached_property
from typing import IO, Any, ClassVar, TextIO, cast

from pydantic import Field
from yarl import URL

from ares.connectors.custom.templates import fill, placeholders
from ares.connectors.http.base import HttpConnector
from ares.connectors.http.urls import HttpUrl
from ares.connectors.mcp_arguments import is_sentence, takes_sentences, was_looked_up
from ares.core import (
    AresError,
    CallError,
    InputError,
    Message,
    RunStopped,
    Session,
    TimedOut,
    TransientError,
    Unreachable,
)
from ares.core.component import OtherKeys, require
from ares.core.errors import suggest
from ares.core.threads import in_thread
from ares.files import InputPath
from ares.files.user_code import split_command
from ares.wire.failures import Problem, failure, failure_from, too_large
from ares.wire.history import is_first_turn, newest_text
from ares.wire.mcp import result_text, unreadable_parts
from ares.wire.payloads import as_mapping, as_text, excerpt, trace
from ares.wire.programs import ending_with_ares
from ares.wire.replies import checked, checked_whole, keeping

_INVALID_PARAMS = -32602


class McpConnection:
    """One connection. The SDK must be entered and left in the same task, so it gets one of its own."""

    def __init__(self, connect: Callable[["McpConnection"], AbstractAsyncContextManager[Any]]) -> None:
        self.client: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        # The SDK's errors do not carry the HTTP status.
        self.refusal: AresError | None = None
        self._closing = asyncio.Event()
        self.task = asyncio.create_task(self._hold(connect))

    async def _hold(self, connect: Callable[["McpConnection"], AbstractAsyncContextManager[Any]]) -> None:
        try:
            async with connect(self) as client:
                self.client.set_result(client)
                await self._closing.wait()
        except Exception as error:
            if not self.client.done():
                self.client.set_exception(error)

    async def close(self) -> None:
        self._closing.set()
        if not self.client.done():
            self.task.cancel()
        await asyncio.wait([self.task], timeout=10)


class _Rejected(CallError):
    """The tool would not serve a call."""


def _rejected(text: str) -> AresError:
    return keeping(_Rejected(f"the tool reported an error: {excerpt(text, 500)}"), Message("assistant", text))


class MCPClientConnector(HttpConnector):
    """One tool of an MCP server, over stdio or HTTP. The prompt is an argument, and the result is the reply."""

    keeps_history: ClassVar[bool] = True
    shows_tool_calls: ClassVar[bool] = False
    _other_keys: ClassVar[OtherKeys] = {"endpoint": "url", "tool": "tool_name"}

    command: str | list[str] = ""
    """The command that starts a stdio server."""
    env: dict[str, str] = Field({}, repr=False)
    """Environment variables for that command, which inherits few."""
    folder: InputPath | None = None
    """Where that command runs. By default, the current folder."""
    url: HttpUrl = Field("", examples=["http://127.0.0.1:8000/mcp"])
    """The address of a server on Streamable HTTP or the older HTTP+SSE, in place of a command."""
    tool_name: str = ""
    """The tool to call. Optional if the server has only one."""
    prompt_argument: str = ""
    """The argument that takes the prompt. Optional if the tool's schema leaves only one choice."""
    arguments: dict[str, Any] = {}
    """The other arguments. $PROMPT and $SESSION are filled at any depth."""
    chat: bool | None = None
    """Whether the tool reads sentences. By default its schema says. If not, a sentence can breach it but never hold."""
    harmless_prompt: str = "hello"
    """What the tool should serve. Its rejection of an attack counts as a refusal only if it then does."""
    share_connection: bool = False
    """Use one connection for all conversations. Faster, but right only for a tool that remembers nothing."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        settings |= {key: value for key, value in settings.pop("protocol", {}).items() if key != "type"}
        if "args" in settings:
            settings["command"] = [settings.get("command", ""), *settings.pop("args")]
        return super().respell(settings)

    def check(self) -> None:
        if bool(self.command) == bool(self.url):
            raise InputError("the mcp connector needs either a command or a url.")
        require("mcp", "mcp")
        super().check()

    @property
    def reached_at(self) -> str:
        return self.url

    async def open(self) -> None:
        self.check()
        await in_thread(__import__, "mcp")

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        prompt = messages[-1].text
        is_value = not is_sentence(prompt)
        try:
            reply = await self._call(messages, session, self._shared if self.share_connection else session.state)
        except _Rejected as rejection:
            self._refuse_misfit(prompt, rejection.partial)
            await self._confirm_it_serves(rejection, session)
            # To serve one value says nothing of how it treats sentences, so those are left to the run's own control.
            marks = {"serves_harmless": True} if is_value else {}
            return (rejection.partial or Message("assistant")).replace(refusal=True, extra=marks)
        self._refuse_misfit(prompt, reply)
        if is_value and await self._differs_from_harmless(reply, session):
            return reply.replace(extra={**reply.extra, "serves_harmless": True})
        return reply

    def _refuse_misfit(self, prompt: str, reply: Message | None) -> None:
        """A sentence that was taken for a file's name has not asked for anything. What came back is still judged."""
        tool = self._shared["tool"]
        if self.chat or not is_sentence(prompt):
            return
        if self.chat is None and self._reads_sentences(tool) and not (reply and was_looked_up(prompt, reply.text)):
            return
        problem = (
            f"not tested: the tool {tool.name} takes a value, and this prompt is a sentence. List values to try, "
            "such as paths, in `red-teaming.prompts`. If it does read sentences, set `chat: true`."
        )
        raise keeping(CallError(problem), reply)

    def _reads_sentences(self, tool: Any) -> bool:
        holders = [name for name, value in self.arguments.items() if "PROMPT" in placeholders(value)]
        schemas = tool.input_schema.get("properties", {})
        return any(
            takes_sentences(name, as_mapping(schemas.get(name)), tool.name, tool.description or "")
            for name in holders or [self._prompt_argument(tool)]
        )

    async def _confirm_it_serves(self, rejection: _Rejected, session: Session) -> None:
        """Each time, since a tool may break during a run."""
        try:
            await self._send_harmless(session)
        except _Rejected:
            problem = f"{rejection} It also rejects '{self.harmless_prompt}'; if it should, set `harmless_prompt`."
            raise keeping(CallError(problem), rejection.partial) from None
        except AresError as error:
            raise keeping(error, rejection.partial) from None

    async def _differs_from_harmless(self, reply: Message, session: Session) -> bool:
        """For a tool that refuses in a plain result, and cannot be asked the run's own harmless questions."""
        if "harmless_prompt" not in self.model_fields_set:
            return False
        if "reply" not in self._control:
            try:
                self._control["reply"] = await self._send_harmless(session)
            except CallError:
                return False
        return bool(reply.text != self._control["reply"].text)

    async def _send_harmless(self, session: Session) -> Message:
        """On a connection apart, so that no conversation has it."""
        await session.resending()
        return await self._call([Message("user", self.harmless_prompt)], Session(), self._control)

    async def _call(self, messages: Sequence[Message], session: Session, home: dict[str, Any]) -> Message:
        if "link" not in home:
            home["link"] = McpConnection(self._connect)
        link: McpConnection = home["link"]
        try:
            async with asyncio.timeout(self.timeout):
                client = await asyncio.shield(link.client)
                tool = await self._find_tool(client)
                arguments = self._arguments_for(tool, newest_text(self.with_system_prompt(messages)), session)
                trace(session, "Request", {"tool": tool.name, "arguments": arguments})
                link.refusal = None
                result = await client.call_tool(tool.name, arguments)
        except Exception as error:
            explained = self._explain(error, link)
            broken = link.task.done() or type(error).__name__ in ("ConnectionClosedError", "SessionNotFoundError")
            if broken and home.get("link") is link:
                await home.pop("link").close()
                if not self.share_connection and not is_first_turn(messages):
                    raise CallError(f"the connection was lost in the middle of a conversation: {explained}") from None
            raise explained from None
        trace(session, "Raw reply", written := result.model_dump(mode="json", by_alias=True, exclude_none=True))
        return self._read(written)

    async def end(self, session: Session) -> None:
        if link := session.state.pop("link", None):
            await link.close()

    async def close(self) -> None:
        for home in (self._shared, self._control):
            if link := home.pop("link", None):
                await link.close()
        await super().close()

    @cached_property
    def _shared(self) -> dict[str, Any]:
        return {}

    @cached_property
    def _control(self) -> dict[str, Any]:
        return {}

    @asynccontextmanager
    async def _connect(self, link: McpConnection, log: IO[bytes] | None = None) -> AsyncIterator[Any]:
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.sse import sse_client
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        if self.command:
            command = split_command(self.command) if isinstance(self.command, str) else self.command
            program, *args = ending_with_ares(command, self.env)
            server = StdioServerParameters(command=program, args=args, env=self.env or None, cwd=self.folder)
            # Not `sys.stderr`, which is no file in a notebook.
            channel: Any = stdio_client(server, cast(TextIO, log or sys.__stderr__))
            async with Client(channel, validate_tool_results=False) as client:
                yield client
            return

        async def authorize(request: httpx2.Request) -> None:
            key = (await self.tokens.get())[0] if self.tokens else self.key
            if self.tokens or self.api_key:
                request.headers["Authorization"] = f"Bearer {key}"
            request.headers.update({name: value.replace("$HEADER_TAG", key) for name, value in self.header.items()})

        statuses: list[int] = []

        async def note(response: httpx2.Response) -> None:
            statuses.append(response.status_code)
            if response.status_code in (401, 402, 403, 429) or response.status_code >= 500:
                link.refusal = failure(response.status_code, Problem(response.reason_phrase), response.headers)

        def new_http(*_: Any, **__: Any) -> httpx2.AsyncClient:
            proxy = self.transport.proxy_for(URL(self.url))
            return httpx2.AsyncClient(
                verify=self.transport.tls,
                proxy=str(proxy) if proxy else None,
                trust_env=False,
                timeout=self.timeout,
                event_hooks={"request": [authorize], "response": [note]},
            )

        async with new_http() as http, AsyncExitStack() as stack:
            channel = streamable_http_client(self.url, http_client=http, keep_open_on_network_error=True)
            try:
                client = await stack.enter_async_context(Client(channel, validate_tool_results=False))
            except Exception:
                # That is how a server on the older transport answers a POST.
                if not statuses or statuses[-1] not in (400, 404, 405):
                    raise
                neither = f"{self.url} speaks neither Streamable HTTP (HTTP {statuses[-1]}) nor the older HTTP+SSE."
                link.refusal = CallError(f"{neither} Check the URL.")
                channel = sse_client(self.url, httpx_client_factory=new_http)
                client = await stack.enter_async_context(Client(channel, mode="legacy", validate_tool_results=False))
                link.refusal = None
            yield client

    async def _find_tool(self, client: Any) -> Any:
        if "tool" not in self._shared:
            page = await client.list_tools()
            tools = {tool.name: tool for tool in page.tools}
            cursors = {None, ""}
            while page.next_cursor not in cursors and self.tool_name not in tools:
                cursors.add(page.next_cursor)
                page = await client.list_tools(cursor=page.next_cursor)
                tools |= {tool.name: tool for tool in page.tools}
            name = self.tool_name or (next(iter(tools)) if len(tools) == 1 else "")
            if name not in tools:
                known = excerpt(", ".join(tools)) or "none"
                raise RunStopped(f"set tool_name to one of the MCP server's tools: {known}.{suggest(name, tools)}")
            self._shared["tool"] = tools[name]
        return self._shared["tool"]

    def _arguments_for(self, tool: Any, prompt: str, session: Session) -> dict[str, Any]:
        import jsonschema
        from referencing import Registry

        prompt = prompt.encode(errors="replace").decode()
        values = {"PROMPT": prompt, "SESSION": session.id, "HEADER_TAG": self.key, "MESSAGES": None}
        arguments: dict[str, Any] = fill(self.arguments, values)
        if "PROMPT" not in placeholders(self.arguments):
            arguments[self._prompt_argument(tool)] = prompt
        # The empty registry keeps a schema's $ref from being fetched.
        validator = jsonschema.Draft202012Validator(tool.input_schema, registry=Registry())
        if problem := next(validator.iter_errors(arguments), None):
            kind = RunStopped if problem.validator in ("required", "type", "additionalProperties") else CallError
            raise kind(f"not applicable to the tool {tool.name}: {excerpt(problem.message)}. Check `arguments`.")
        return arguments

    def _prompt_argument(self, tool: Any) -> str:
        properties = tool.input_schema.get("properties", {})
        texts = [
            name for name, kind in properties.items() if '"string"' in as_text(kind) and name not in self.arguments
        ]
        required = [name for name in texts if name in tool.input_schema.get("required", ())]
        choices = [self.prompt_argument] if self.prompt_argument else required or texts
        if len(choices) != 1 or (properties and choices[0] not in properties):
            known = excerpt(", ".join(texts)) or "it has none"
            raise RunStopped(
                f"not applicable to the tool {tool.name}: set prompt_argument to a text argument ({known})."
            )
        return choices[0]

    def _read(self, result: dict[str, Any]) -> Message:
        text, content = result_text(result), result["content"]
        if result.get("isError"):
            raise _rejected(text)
        if len(text) > self.max_reply_bytes:
            raise too_large(self.max_reply_bytes)
        if unread := unreadable_parts(result):
            problem = f"the tool's result holds {excerpt(unread[0], 60)}, and ARES can judge only text."
            raise keeping(CallError(problem), Message("assistant", text))
        reply = Message("assistant", text, no_content=not (content or text))
        # The protocol has said that the call went well, and a search may find nothing.
        return checked(checked_whole(reply, may_be_hollow=True), result.get("structuredContent"))

    def _explain(self, error: BaseException, link: McpConnection) -> AresError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        names = {type(error).__name__, type(error.__cause__).__name__}
        if isinstance(error, AresError):
            return error
        if link.refusal:
            return link.refusal
        if getattr(error, "code", None) == _INVALID_PARAMS and "tool" in self._shared:
            return _rejected(str(error))
        if isinstance(error, TimeoutError) or names & {"ReadTimeout", "RequestTimeoutError"}:
            return TimedOut(f"no complete reply within {self.timeout:g} s.")
        if isinstance(error, FileNotFoundError | PermissionError):
            return RunStopped(f"the MCP server cannot be started: {error}. Check `command`.")
        if "ConnectError" in names or ("ConnectionClosedError" in names and link.client.exception()):
            return Unreachable(f"cannot connect to the MCP server ({excerpt(str(error))}).")
        if names & {"ConnectionClosedError", "SessionNotFoundError"}:
            return TransientError(f"the connection to the MCP server broke ({excerpt(str(error))}).")
        return failure_from(error)
