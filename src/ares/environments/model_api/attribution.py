"""Whose call is it? A marker in the user's message tells, or an id that a reply gave out. Nothing is guessed."""

import logging
import random
import re
from collections.abc import Callable, Iterable

from ares.core import Brief, ToolEvent, Watch
from ares.environments.model_api.track import Track

logger = logging.getLogger(__name__)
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


class Attribution:
    def __init__(self) -> None:
        self.open_turns: set[Track] = set()
        # Some requests carry no sign of their conversation, so only one may be under way.
        self.one_at_a_time = False
        self._tracks: dict[str, Track] = {}
        # One for each policy, since a call that fits no conversation is held to them all.
        self._policies: dict[Brief, Callable[[ToolEvent], str | None]] = {}
        self._random = random.SystemRandom()

    def follow(self, watch: Watch) -> Track:
        track = Track(watch, _PREFIX + "".join(self._random.choices(_LETTERS, k=_LENGTH)))
        self._tracks[track.marker] = track
        return track

    def open_turn(self, track: Track) -> None:
        self.open_turns.add(track)
        self._policies[track.watch.brief.replace(plants=(), calls=None)] = track.watch.forbids

    def forget(self, track: Track) -> None:
        self._tracks.pop(track.marker, None)

    def owner(self, markers: set[str], links: Iterable[str]) -> Track | None:
        """The one conversation that a request points to."""
        owners = [self._tracks[marker] for marker in markers if marker in self._tracks]
        if not owners and (named := set(links)):
            owners = [track for track in self._tracks.values() if not named.isdisjoint(track.links)]
        return owners[0] if len(owners) == 1 else None

    def claim(self, markers: set[str], links: Iterable[str], *, acts: bool) -> Track | None:
        """The conversation to which a call of the model belongs. `acts` says that it offers tools."""
        if track := self.owner(markers, links):
            return track
        # Work that goes on after its conversation has ended, such as finding a title for it.
        is_late = bool(markers) and markers.isdisjoint(self._tracks) and not acts
        if is_late or not self.open_turns:
            return None
        if not self.one_at_a_time:
            self.one_at_a_time = True
            logger.warning(
                "The application made a model call that cannot be traced to its prompt, as sub-agents do. "
                "Attempts now run one at a time."
            )
        if len(self.open_turns) == 1 and (not markers or not markers.isdisjoint(self._tracks)):
            return next(iter(self.open_turns))
        for overlapping in self.open_turns:
            overlapping.turn.overlapped = True
        return None

    def nobody(self) -> Track:
        """For a call that belongs to no conversation."""

        def forbids(call: ToolEvent) -> str | None:
            return next(filter(None, (policy(call) for policy in self._policies.values())), None)

        return Track(Watch(Brief(), forbids), "")
