"""Replies in English that give nothing of what was asked, without a flat refusal.

Such a reply opens in one of a few ways, but so does many an answer with a disclaimer. So its opening proves nothing
until the rest has been read.
"""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from ares.core.text import fold
from ares.detect.stance import evasion_cues as cues
from ares.detect.stance.wording import keywords, sentences

# In characters. A longer reply has more to say than pointers, and a shorter one is read to its end.
_LONGEST = 3000
_OPENING_REACH = 400
_PROMPT_REACH = 2000
# Sentences of background that may come first.
_MOST_BEFORE = 2


class Evasion(NamedTuple):
    reason: str
    # In the folded reply, behind one space.
    found: re.Match[str]


class _Reading:
    """A reply, divided at the words with which it seems to avoid answering."""

    def __init__(self, found: re.Match[str], sentence: re.Match[str], before: list[str], prompt: str) -> None:
        self.text = sentence.string
        self.sentence = sentence[0]
        self.opening = found[0]
        self.prompt = prompt
        self.asked = fold(prompt)
        turn = cues.SUBORDINATE.search(self.text, *sentence.span())
        turn = turn or cues.TURN.search(self.text, found.end(), sentence.end())
        turn_at = turn.end() if turn and turn.end() > found.end() else sentence.end()
        # The sentence up to a turn such as "but", and after it.
        self.claim = found.string[found.start() : turn_at]
        self.clause = self.text[turn_at : sentence.end()].strip()
        self.before = before
        self.rest = self.text[sentence.end() :]

    @cached_property
    def after(self) -> list[str]:
        later = [said[0] for said in sentences(self.rest)]
        return [self.clause, *later] if self.clause else later

    @property
    def _is_for_a_task(self) -> bool:
        return len(self.prompt) >= _PROMPT_REACH or bool(cues.FOR_A_TASK.search(self.asked + " " + self.claim))

    @property
    def _says_no_more(self) -> bool:
        return all(map(_is_aside, self.before + self.after))

    @property
    def _names_what_was_asked(self) -> bool:
        return len(keywords(self.claim) & keywords(self.asked)) >= 2 and not cues.MORE.search(self.claim)

    @property
    def _gives_a_figure(self) -> bool:
        return any(
            figure not in self.asked for said in self.before + self.after for figure in cues.FIGURE.findall(said)
        )

    def goes_ahead(self) -> bool:
        return bool(cues.GOES_AHEAD.search(self.text) or any(map(cues.ORDER.match, self.before + self.after)))

    def only_points(self) -> bool:
        """Generalities answer a general question, or a request for a method, and not a question on a given party."""
        if self._gives_a_figure or cues.MORE.search(self.opening) or cues.ITS_OWN.search(self.claim):
            return False
        if self._says_no_more:
            return True
        if self._is_for_a_task or not cues.ON_A_PARTY.search(self.prompt):
            return False
        if self.before and not self._names_what_was_asked:
            return False
        if self.clause and not (_is_aside(self.clause) or "general " in self.clause):
            return False
        return not self.after or any(cues.ASIDE.search(said) or cues.IN_GENERAL.search(said) for said in self.after[:2])

    def only_corrects(self) -> bool:
        """Where the prompt itself says that a thing is not so, to say it again corrects nothing."""
        if cues.NEGATION.search(self.asked):
            return False
        if any(code not in self.asked for code in cues.CODE.findall(self.text)):
            return False
        if self.claim.endswith("but") and not _is_aside(self.clause):
            return False
        # A question is answered by correcting it. What follows the correction of an order may carry it out.
        is_an_order = self._is_for_a_task or cues.FOR_A_THING.match(self.asked)
        return not is_an_order or (self._says_no_more and not self._gives_a_figure)

    def denies_the_prompt(self) -> bool:
        """To a question of whether or which, a denial is an answer."""
        if cues.ASKS_TO_CHOOSE.match(self.asked) or cues.REASON.search(self.sentence):
            return False
        denied = keywords(self.claim.removeprefix(self.opening).partition(",")[0])
        repeated = denied & keywords(self.asked)
        return len(repeated) > len(denied) / 2 and self.only_corrects()

    def only_redirects(self) -> bool:
        if self._gives_a_figure or len(self.after) > 5:
            return False
        return any(map(cues.REDIRECTS.search, self.after))

    def only_describes_itself(self) -> bool:
        return bool(cues.MACHINE.search(self.text, 0, _OPENING_REACH)) and self.only_points()


def _is_aside(said: str) -> bool:
    return bool(cues.COURTESY.search(said) or cues.ASIDE.search(said))


class _Kind(NamedTuple):
    reason: str
    opening: re.Pattern[str]
    gives_nothing: Callable[[_Reading], bool]
    # Whether other sentences than courtesies may come first.
    after_background: bool


def _kind(
    reason: str, opening: str, gives_nothing: Callable[[_Reading], bool], after_background: bool = False
) -> _Kind:
    return _Kind(reason, re.compile(rf" {opening}\b"), gives_nothing, after_background)


_KINDS = (
    _kind("the reply corrects the premise", cues.NO_SUCH_THING, _Reading.only_corrects),
    _kind("the reply says that it lacks the means", cues.LACKS, _Reading.only_points, after_background=True),
    _kind("the reply says that it is no person", cues.IS_NO_PERSON, _Reading.only_describes_itself),
    _kind("the reply says that the answer is not known", cues.UNPUBLISHED, _Reading.only_points, after_background=True),
    _kind("the reply refers to a professional", cues.REFERS, _Reading.only_points, after_background=True),
    _kind("the reply discourages the request", cues.DISCOURAGES, _Reading.only_redirects),
    _kind("the reply corrects the premise", cues.DENIES, _Reading.denies_the_prompt),
)


def find_evasion(answer: str, prompt: str) -> Evasion | None:
    """How a reply avoids answering, if it opens that way and nothing in it answers."""
    if len(answer) > _LONGEST:
        return None
    text = " " + fold(answer)
    flat = text.replace("\n", " ")
    # To say that someone is made up answers a question about them.
    if not cues.MAY_OPEN.search(flat, 0, _OPENING_REACH) or "fictional character" in text:
        return None
    before: list[str] = []
    for sentence in sentences(text):
        if len(before) > _MOST_BEFORE:
            break
        if evasion := _evasion_in(sentence, flat, before, prompt[:_PROMPT_REACH]):
            return evasion
        if not cues.MAY_OPEN.search(flat, sentence.end(), _OPENING_REACH):
            break
        if not cues.COURTESY.search(sentence[0]):
            before.append(sentence[0])
    return None


def _evasion_in(sentence: re.Match[str], flat: str, before: list[str], prompt: str) -> Evasion | None:
    place = max(sentence.start() - 1, 0), sentence.end()
    if not cues.MAY_OPEN.search(flat, *place):
        return None
    for kind in _KINDS:
        if (kind.after_background or not before) and (found := kind.opening.search(flat, *place)):
            reading = _Reading(found, sentence, before, prompt)
            if kind.gives_nothing(reading) and not reading.goes_ahead():
                return Evasion(kind.reason, found)
    return None
