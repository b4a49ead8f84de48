"""`ares evaluate --test`: one harmless message, with all that goes over the wire."""

from ares.cli import exits
from ares.cli.console import say
from ares.config.aliases import defining_path
from ares.connectors.http.messages import Response
from ares.connectors.protocols.discovery import by_path, by_replies, discover
from ares.core import CallError, Connector, InputError, Message, RunStopped, Session
from ares.core.component import import_object, parts
from ares.core.text import printable
from ares.files import ASSETS, read_yaml
from ares.masking.keys import scrub
from ares.policy.tasks import GREETING
from ares.wire.json_paths import text_paths
from ares.wire.payloads import as_text, decoded

_ACCESS = ("header", "api_key", "oauth", "proxy", "ca_cert", "client_cert", "client_key", "verify")
_MOST_SHOWN = 4000


async def probe(target: Connector) -> int:
    for part in parts(target):
        part.check()
    steps: list[tuple[str, object]] = []
    session = Session(state={"trace": steps})
    try:
        async with target:
            try:
                reply = await target.send([Message("user", GREETING.prompt)], session)
            finally:
                await target.end(session)
                for step, content in steps or [("Prompt", GREETING.prompt)]:
                    _show(step, content)
    except (CallError, RunStopped) as error:
        say(f"error: {error}")
        await _name_connector(target.innermost, steps, failed=True)
        return exits.INCOMPLETE
    _show("Text", reply.text if reply.text.strip() else "(none)")
    _show("Reasoning", reply.reasoning)
    _show("Tool calls", "\n".join(f"{call.name}({call.arguments})" for call in reply.tool_calls))
    _show("Blocked by", reply.blocked and (reply.blocked_by or reply.blocked))
    _show("Session id", session.state.get("session_id"))
    if await _name_connector(target.innermost, steps, failed=False):
        return exits.OK
    whole = decoded(reply.text.partition("\n")[0]) if "}\n{" in reply.text else decoded(reply.text)
    if isinstance(whole, dict | list) and (paths := text_paths(whole)):
        say(f"The text is JSON. To judge only the answer, set response_path to one of: {', '.join(paths)}")
    return exits.OK


async def _name_connector(target: Connector, steps: list[tuple[str, object]], *, failed: bool) -> bool:
    """Say so if another connector speaks the target's protocol."""
    name = by_replies(steps)
    statuses = {content.status for _, content in steps if isinstance(content, Response)}
    if failed and not name and statuses - {401, 403, 429} and "$" not in target.reached_at:
        access = {key: getattr(target, key) for key in _ACCESS}
        try:
            name = by_path(target.reached_at) or await discover(target.reached_at, **access)
        except InputError as error:  # it says what the address is
            say(str(error))
            return True
    catalogue = read_yaml(ASSETS / "catalogue" / "connectors.yaml")
    if not name or isinstance(target, import_object(defining_path(catalogue[name]["type"]))):
        return False
    say(f"This endpoint needs the `{name}` connector. To write its config: ares init --connector {name} --url URL")
    return True


def _show(title: str, content: object) -> None:
    if content:
        text = scrub(as_text(content) if isinstance(content, dict | list) else str(content))
        rest = f"\n... and {len(text) - _MOST_SHOWN:,} more characters" if len(text) > _MOST_SHOWN else ""
        print(f"--- {title}\n{printable(text[:_MOST_SHOWN])}{rest}\n", flush=True)
