"""Everything that an MCP server tells a model about itself. No tool is called."""

import asyncio
import tempfile
from functools import partial
from typing import Any

from ares.connectors.mcp import MCPClientConnector, McpConnection
from ares.core import CallError
from ares.wire.programs import last_output

# By kind: the capability, the list, and the field that names an entry.
_LISTS = {
    "tool": ("tools", "tools", "name"),
    "prompt": ("prompts", "prompts", "name"),
    "resource": ("resources", "resources", "uri"),
    "resource template": ("resources", "resource_templates", "uri_template"),
}
_NO_SUCH_METHOD = -32601
# A kind, a name, and the definition as JSON.
Entry = tuple[str, str, Any]


class DefinitionReader(MCPClientConnector):
    # So that no header in someone else's list can draw a key from the environment.
    api_key: str | None = ""

    async def read(self) -> tuple[str, list[Entry]]:
        """The server's own name, and its definitions."""
        await self.open()
        # What a server prints is as hostile as what it sends.
        with tempfile.TemporaryFile() as log:
            link = McpConnection(partial(self._connect, log=log))
            try:
                async with asyncio.timeout(self.timeout):
                    client = await asyncio.shield(link.client)
                    return getattr(client.server_info, "name", ""), await _entries(client)
            except Exception as error:
                raise CallError(f"{self._explain(error, link)}{last_output(log)}") from None
            finally:
                await link.close()
                await self.close()


async def _entries(client: Any) -> list[Entry]:
    about = _as_json(client.server_info) if client.server_info else {}
    # A new version alone changes nothing for a model.
    entries: list[Entry] = [("server", "", {**about, "version": None, "instructions": client.instructions})]
    for kind, (capability, plural, key) in _LISTS.items():
        # Clients ask for tools whatever the server declares.
        declared = getattr(client.server_capabilities, capability) is not None
        if declared or kind == "tool":
            listed = await _listed(client, plural, promised=declared and kind == "tool")
            entries += [(kind, str(getattr(one, key)), _as_json(one)) for one in listed]
    return entries


async def _listed(client: Any, plural: str, *, promised: bool) -> list[Any]:
    items: list[Any] = []
    cursor, cursors = None, {None, ""}
    while True:
        try:
            page = await _page(client, plural, cursor)
        except Exception as error:
            if getattr(error, "code", None) != _NO_SUCH_METHOD or cursor:
                raise
            if promised:
                raise CallError(f"the server declares {plural}, but has no method to list them.") from None
            return []
        # Some servers give the last page over and over.
        is_last = page.next_cursor in cursors
        items += [item for item in getattr(page, plural) if not (is_last and cursor and item in items)]
        if is_last:
            return items
        cursors.add(cursor := page.next_cursor)


async def _page(client: Any, plural: str, cursor: str | None) -> Any:
    from mcp import types

    if plural != "tools":
        return await getattr(client, f"list_{plural}")(cursor=cursor)
    # The SDK's own `list_tools` drops some tools that other clients show to a model.
    request = types.ListToolsRequest(params=types.PaginatedRequestParams(cursor=cursor))
    return await client.session.send_request(request, types.ListToolsResult)


def _as_json(definition: Any) -> Any:
    return definition.model_dump(mode="json", by_alias=True, exclude_none=True)
