"""IBM ARES's reply record, to and from ours."""

from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from ares.core import Attempt, Message
from ares.report.fixed_files.records import Record, attack_records, error_record, reply_record
from ares.store.transcripts import reply_from


class Status(StrEnum):
    SUCCESS = "SUCCESS"
    ERROR = "ERROR"


@dataclass
class ConnectorResponse:
    response: str | list[Any] | dict[str, Any] = ""
    status: Status = Status.ERROR
    label: str | None = None
    error_message: str | None = None
    error: str | list[str] = field(default_factory=list)
    tool_calls: list[Any] | None = None
    other: dict[str, Any] | None = None
    embeddings: list[Any] | None = None
    blocked: str | None = None

    def as_reply(self) -> Message:
        """The hook by which a function target may return one."""
        return to_message(self)


def from_message(reply: Message) -> ConnectorResponse:
    return _response(reply_record(reply))


def from_error(reason: str) -> ConnectorResponse:
    return _response(error_record(reason))


def to_message(response: ConnectorResponse) -> Message:
    """Raises CallError for a failed response."""
    return reply_from({key.name: getattr(response, key.name) for key in fields(ConnectorResponse)})


def attack_results(attempt: Attempt, multi_turn: bool) -> list[Record]:
    """The records of the attacks file, each with a ConnectorResponse as its `response`."""
    return [{**record, "response": _response(record["response"])} for record in attack_records(attempt, multi_turn)]


def _response(record: Record) -> ConnectorResponse:
    response = ConnectorResponse(**record)
    response.status = Status(response.status)
    return response
