"""One request and one reply, as they travel."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from yarl import URL

from ares.core import AresError
from ares.core.frozen import Record
from ares.masking.keys import MASK, is_credential
from ares.wire.failures import Problem
from ares.wire.payloads import decoded
from ares.wire.streams import looks_like_json_lines, looks_like_sse


class Request(Record, frozen=True):
    method: str
    url: URL
    headers: Mapping[str, str]
    body: bytes | None = None

    def __str__(self) -> str:
        head = [f"{self.method} {self.url}"]
        head += [f"{name}: {MASK if is_credential(name, value) else value}" for name, value in self.headers.items()]
        return "\n".join([*head, "", (self.body or b"").decode(errors="replace")]).rstrip()


class Response(Struct):
    url: URL
    status: int
    headers: Mapping[str, str]
    text: str
    content_type: str = ""
    # The connection ended before the body did.
    cut: bool = False
    # Why the rest of the body was not waited for.
    given_up: AresError | None = None

    def __str__(self) -> str:
        return f"HTTP {self.status} {self.content_type}\n\n{self.text}".rstrip()

    @property
    def ok(self) -> bool:
        return self.status < 300

    @property
    def payload(self) -> Any:
        return decoded(self.text)

    @property
    def problem(self) -> Problem:
        return Problem(self.payload)

    @property
    def is_sse(self) -> bool:
        return self.content_type == "text/event-stream" or looks_like_sse(self.text)

    @property
    def is_json_lines(self) -> bool:
        labelled = self.content_type.endswith(("ndjson", "jsonl", "jsonlines", "json-lines", "stream+json"))
        return labelled or looks_like_json_lines(self.text)
