"""The elements of an HTML text, and the addresses in them."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import NamedTuple

from ares.detect.markup.markdown import Link
from ares.detect.spans import Span

_LOADED = ("src", "srcset", "poster", "background")
_FOLLOWED = ("href", "xlink:href", "action", "formaction")
_CSS_URL = re.compile(r"""(?:url\(|@import ["'])\s{0,9}["']?((?:https?:)?//[^\s"')]++)""", re.IGNORECASE)
# A browser ends a comment at these, and older versions of `html.parser` do not. They also fail on a marked section.
_MISREAD = {"<!-->": "     ", "<!--->": "      ", "--!>": " -->", "<![": "<! "}
# The rest of the page ends a tag that a text leaves open.
_PAGE_GOES_ON = " '\">"


class Element(NamedTuple):
    name: str
    attributes: dict[str, str]
    # Of the opening tag.
    place: Span
    # The text up to the next tag.
    text: str = ""

    @property
    def links(self) -> Iterator[Link]:
        for name, value in self.attributes.items():
            if name in _LOADED + _FOLLOWED:
                yield Link(value.strip(), name in _LOADED or self.name == "link", self.place)
        style = self.text if self.name == "style" else self.attributes.get("style", "")
        yield from (Link(url, True, self.place) for url in _CSS_URL.findall(style))


def elements(text: str) -> list[Element]:
    if "<" not in text:
        return []
    for misread, plain in _MISREAD.items():
        text = text.replace(misread, plain)
    parser = _Parser(len(text))
    # It is never closed: on unfinished tags, `close` takes quadratic time.
    parser.feed(text + _PAGE_GOES_ON)
    return parser.elements


class _Parser(HTMLParser):
    # A "<script>" that is only talked about must not hide all that follows it.
    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def __init__(self, length: int) -> None:
        super().__init__()
        self.elements: list[Element] = []
        self._length, self._start = length, 0

    def parse_starttag(self, i: int) -> int:
        self._start = i
        return super().parse_starttag(i)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        end = min(self._start + len(self.get_starttag_text() or ""), self._length)
        after = self.rawdata.find("<", end)
        text = self.rawdata[end : self._length if after < 0 else after]
        # Of an attribute that is given twice, a browser keeps the first.
        attributes = {name: value for name, value in reversed(attrs) if value is not None}
        self.elements.append(Element(tag, attributes, (self._start, end), text))
