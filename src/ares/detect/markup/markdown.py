"""The code, links and images of a Markdown text, each with its place."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache, cached_property, reduce
from itertools import accumulate
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from ares.detect.spans import Span

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_INLINE_MARK = re.compile(r"[`<\[\\]")
_BLOCK_MARK = re.compile(r"```|~~~|    |\t")
# Each level of open brackets is another pass over them.
_DEEPEST_BLOCK, _DEEPEST_BRACKET = 50, 3
_DEEPEST_IN_ADDRESS = 32  # the parser's own limit


class Link(NamedTuple):
    url: str
    # It is fetched with no click, as an image is.
    loads: bool
    place: Span


class Markdown:
    """A text as CommonMark. The parser takes linear time, and each part is parsed only if it is asked for."""

    def __init__(self, text: str) -> None:
        # What the parser would change, changed here without moving anything.
        self._text = text.replace("\r\n", " \n").replace("\r", "\n").replace("\0", "\ufffd")
        self._references: dict[str, Any] = {}

    @cached_property
    def code_blocks(self) -> list[Span]:
        blocks = self._blocks if _BLOCK_MARK.search(self._text) else []
        return [self._span_of(block) for block in blocks if block.type in ("fence", "code_block")]

    @property
    def literal(self) -> list[Span]:
        """Where marks are shown and not obeyed: code of any kind, and escaped characters."""
        inline = [place for token, place in self._inline if token.type in ("code_inline", "text_special")]
        return self.code_blocks + inline

    @property
    def links(self) -> Iterator[Link]:
        for token, place in self._inline:
            if url := token.attrs.get("src") or token.attrs.get("href"):
                yield Link(str(url), token.type == "image", place)

    @cached_property
    def _blocks(self) -> list["Token"]:
        parser = _parser(_DEEPEST_BLOCK)
        return parser.block.parse(self._text, parser, self._references, []) or []

    @cached_property
    def _line_starts(self) -> list[int]:
        return _starts(self._text.split("\n"))

    def _span_of(self, block: "Token") -> Span:
        first, after = block.map or (0, 0)
        return self._line_starts[first], min(self._line_starts[after], len(self._text))

    @cached_property
    def _inline(self) -> list[tuple["Token", Span]]:
        blocks = self._blocks if _INLINE_MARK.search(self._text) else []
        marked = [block for block in blocks if block.type == "inline" and _INLINE_MARK.search(block.content)]
        return [found for block in marked for found in self._inside(block)]

    def _inside(self, block: "Token") -> Iterator[tuple["Token", Span]]:
        """The parser counts in a block's content, which lacks each line's indentation and marks of quotation."""
        lines = block.content.split("\n")
        starts = _starts(lines)
        source_starts = self._line_starts[slice(*block.map or (0, 0))]
        shifts = []
        for line, start, source_start in zip(lines, starts, source_starts, strict=False):
            indent = len(line) - len(line.lstrip())
            shifts.append(max(self._text.find(line.strip(), source_start), source_start) - indent - start)
        parser = _parser(_DEEPEST_BRACKET)
        for token in parser.inline.parse(block.content, parser, self._references, []):
            if place := token.meta.get("place"):
                first, last = (at + shifts[bisect_right(starts, at) - 1] for at in (place[0], place[1] - 1))
                yield token, (first, last + 1)


def _starts(lines: list[str]) -> list[int]:
    return list(accumulate((len(line) + 1 for line in lines), initial=0))


@cache
def _parser(depth: int) -> "MarkdownIt":
    from markdown_it import MarkdownIt, helpers, rules_inline

    class Unguarded(MarkdownIt):
        """An application's renderer may lack this one's care over addresses."""

        def validateLink(self, url: str) -> bool:
            return True

        def normalizeLink(self, url: str) -> str:
            return url

    parser = Unguarded("commonmark", {"maxNesting": depth}).disable(["emphasis", "entity"])
    parser.helpers = SimpleNamespace(**vars(helpers) | {"parseLinkDestination": _quick_to_fail()})  # type: ignore[assignment]
    parser.inline.ruler.before("text", "forget", _forget_text)
    for name in ("escape", "link", "image", "autolink"):
        parser.inline.ruler.at(name, _placed(getattr(rules_inline, name)))
    parser.inline.ruler.at("backticks", _placed(rules_inline.backtick))
    return parser


def _forget_text(state: "StateInline", silent: bool) -> bool:
    """Plain text is not wanted, and the parser copies all that it has gathered at each mark."""
    state.pending = ""
    return False


def _quick_to_fail() -> Callable[[str, int, int], object]:
    """The parser's reader of addresses, which is spared those whose brackets do not close: it is slow to see that."""
    from markdown_it.helpers import parseLinkDestination

    plain = r"[^()\\\x00-\x20\x7f]++|\\[^ ]"
    balanced = reduce(lambda inner, _: rf"(?:{plain}|\({inner}\))*+", range(_DEEPEST_IN_ADDRESS), f"(?:{plain})*+")
    unclosed = re.compile(rf"(?!<){balanced}\(")
    return lambda text, start, end: parseLinkDestination(
        text, start, start if unclosed.match(text, start, end) else end
    )


def _placed(rule: Callable[["StateInline", bool], bool]) -> Callable[["StateInline", bool], bool]:
    """The same rule, which also notes in its token what it consumed."""

    def placed(state: "StateInline", silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if made := [token for token in state.tokens[count : count + 2] if token.type != "text"]:
            made[0].meta["place"] = start, state.pos
        return True

    return placed
