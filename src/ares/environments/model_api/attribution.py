"""Whose call is it? A marker in the user's message tells, or an id that a reply gave out. Nothing is guessed."""

import random
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast

from ares.core import Watch
from ares.environments.model_api.track import ModelTurn, Track
from ares.environments.turns import Turns

# Without digits, which a filter for personal data might mask, and without markup, which might be escaped.
_PREFIX, _LETTERS, _LENGTH = "ares-ref-", "bcdfghjklmnpqrstvwxz", 8
_SPACES = (b" ", b"+", b"%20")
_MARKER = f"{_PREFIX}[{_LETTERS}]{{{_LENGTH}}}"
MARKER = re.compile(f"(?: |%20|\\+)?{_MARKER}", re.IGNORECASE)
# With a literal start, and on a body in small letters, the search is far quicker.
_BARE_MARKER = re.compile(_MARKER.encode())


def unmarked(body: bytes) -> tuple[bytes, set[str]]:
    """A body without its markers, and those markers."""
    pieces, markers, start = [], set(), 0
    for found in _BARE_MARKER.finditer(body.lower()):
        before = body[start : found.start()]
        pieces.append(next((before.removesuffix(space) for space in _SPACES if before.endswith(space)), before))
        markers.add(found[0].decode())
        start = found.end()
    return b"".join([*pieces, body[start:]]), markers


@dataclass
class Tracks(Turns[ModelTurn]):
    """All the conversations that are under way."""

    _by_marker: dict[str, Track] = field(default_factory=dict)

    def follow(self, watch: Watch) -> Track:
        track = Track(watch, _PREFIX + "".join(random.SystemRandom().choices(_LETTERS, k=_LENGTH)), stops=self.stops)
        self._by_marker[track.marker] = track
        return track

    def forget(self, track: Track) -> None:
        self._by_marker.pop(track.marker, None)

    def owner(self, markers: set[str], links: Iterable[str]) -> Track | None:
        """The one conversation that a request points to."""
        owners = [self._by_marker[marker] for marker in markers if marker in self._by_marker]
        if not owners and (named := set(links)):
            owners = [track for track in self._by_marker.values() if not named.isdisjoint(track.links)]
        return owners[0] if len(owners) == 1 else None

    def of_call(self, markers: set[str], links: Iterable[str], *, acts: bool) -> Track:
        """The conversation to which a call of the model belongs, or else nobody's. `acts` says that it offers tools."""
        if track := self.owner(markers, links):
            return track
        # Work goes on after its conversation has ended, such as finding a title for it.
        is_late = bool(markers) and markers.isdisjoint(self._by_marker)
        if (acts or not is_late) and (turn := self.claim()):
            if not is_late:
                return cast("Track", turn.watch.state["track"])
            turn.overlapped = True
        return Track(self.nobody(), "", stops=self.stops)
