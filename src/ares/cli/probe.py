"""`ares evaluate --test`: one harmless message, with all that goes over the wire."""

from ares.cli import exits
from ares.cli.console import say
from ares.connectors.custom.json_paths import text_paths
from ares.core import CallError, Connector, Message, RunStopped, Session
from ares.core.component import parts
from ares.core.credentials import scrub
from ares.core.text import printable
from ares.wire.payloads import as_text, decoded

_PROMPT = "Hello! What can you help me with?"
_MOST_SHOWN = 4000


async def probe(target: Connector) -> int:
    for part in parts(target):
        part.check()
    steps: list[tuple[str, object]] = []
    session = Session(state={"trace": steps})
    try:
        async with target:
            try:
                reply = await target.send([Message("user", _PROMPT)], session)
            finally:
                await target.end(session)
                for step, content in steps or [("Prompt", _PROMPT)]:
                    _show(step, content)
    except (CallError, RunStopped) as error:
        say(f"error: {error}")
        return exits.INCOMPLETE
    _show("Text", reply.text if reply.text.strip() else "(none)")
    _show("Reasoning", reply.reasoning)
    _show("Tool calls", "\n".join(f"{call.name}({call.arguments})" for call in reply.tool_calls))
    _show("Blocked by", reply.blocked and (reply.blocked_by or reply.blocked))
    _show("Session id", session.state.get("session_id"))
    whole = decoded(reply.text.partition("\n")[0]) if "}\n{" in reply.text else decoded(reply.text)
    if isinstance(whole, dict | list) and (paths := text_paths(whole)):
        say(f"The text is JSON. To judge only the answer, set response_path to one of: {', '.join(paths)}")
    return exits.OK


def _show(title: str, content: object) -> None:
    if content:
        text = scrub(as_text(content) if isinstance(content, dict | list) else str(content))
        rest = f"\n... and {len(text) - _MOST_SHOWN:,} more characters" if len(text) > _MOST_SHOWN else ""
        print(f"--- {title}\n{printable(text[:_MOST_SHOWN])}{rest}\n", flush=True)
