"""The conversations of a file or a run, in the dashboard's view."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from ares.core.records import stable_id
from ares.report.dashboard.attempts import attempt_row, label_of
from ares.report.dashboard.conversation import conversation
from ares.report.dashboard.file_chats import FileChat, chats_in
from ares.report.dashboard.page import Json, page, within_size
from ares.report.sharing.attempts import SafeTexts, SharedAttempt
from ares.report.sharing.runs import safe_texts
from ares.report.view import View
from ares.report.wording import count
from ares.store.transcripts import Transcript

_SHARED = "A shared copy"


def chat_page(
    transcripts: Sequence[Transcript], name: str, evaluator: str = "", most: int | None = None, *, redact: bool = False
) -> str:
    safe = safe_texts(transcripts=transcripts) if redact else None
    rows = [_row(number, chat, safe) for number, chat in enumerate(chats_in(transcripts, evaluator), 1)]
    return _page(_SHARED if redact else name, rows[:most], Counter(row["outcome"] for row in rows))


def chat_page_of_run(view: View, most: int | None = None) -> str:
    rows = (attempt_row(view, result) for result in islice(view.full.results(), most))
    name = _SHARED if view.redact else view.full.folder.absolute().name
    return _page(name, rows, Counter(map(label_of, view.full.results())))


def _page(name: str, rows: Iterable[Json], outcomes: Counter[str]) -> str:
    attempts = within_size(rows)
    judged = f", {outcomes['breached']:,} of them breached" if outcomes["breached"] or outcomes["held"] else ""
    data = {
        "title": f"ARES conversations: {name}",
        "name": name,
        "headline": f"{count(outcomes.total(), 'conversation')}{judged}.",
        "leftOut": f"This page holds the first {len(attempts):,} of them." if len(attempts) < outcomes.total() else "",
    }
    return page(data, attempts)


def _row(number: int, chat: FileChat, safe: SafeTexts | None) -> Json:
    attempt, verdicts = chat.row.attempt, chat.verdicts
    strategy = chat.row.strategy or str(chat.row.record.get("strategy") or "")
    if safe:
        shared = SharedAttempt.of_row(safe, chat.row)
        attempt, strategy = shared.attempt(), safe.name(strategy)
        verdicts = {safe.name(key): shared.verdict(verdict) for key, verdict in verdicts.items()}
    row = {"id": str(number), "group": stable_id(attempt.goal.text), "strategy": strategy, "outcome": chat.label}
    return row | conversation(attempt, verdicts)
