"""Tells a web page that stands in an application's way from HTML that is its answer."""

import re
from html.parser import HTMLParser

from ares.wire.payloads import excerpt

SIGN_IN = re.compile(
    r"(?<![a-z])(?:(?:log|sign)[ _-]?[io]n|sso|saml2?|oauth2?|auth|authori[sz]e|authenticat\w+)\b", re.I
)
_TROUBLE = re.compile(
    r"^\W*(?:http )?[45]\d\d\b|\berror\b|bad gateway|unavailable|time-?out|not found|forbidden|unauthori[sz]ed|denied"
    r"|maintenance|just a moment|attention required|captcha|session (?:has )?expired|request (?:rejected|blocked)",
    re.IGNORECASE,
)
_WHOLE_PAGE = re.compile(r"<(?:!doctype html|html|head|body)\b", re.IGNORECASE)
# As object stores, gateways and SOAP services write it.
_XML_FAULT = re.compile(r"\s*(?:<\?xml[^>]*>\s*<Error(?:Response)?\b|(?:<[^<>]*>\s*){2,5}<\w+:Fault\b)")
_LONGEST = 100_000


class _Page(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.headings = {"title": "", "h1": ""}
        self.asks_to_sign_in = self.moves_on = self.shows_text = self.loads_script = False
        self._inside = ""
        self.feed(text[:_LONGEST])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: (value or "").lower() for name, value in attrs}
        self.asks_to_sign_in |= given.get("type") == "password" or bool(SIGN_IN.search(given.get("action", "")))
        self.moves_on |= given.get("http-equiv") == "refresh"
        self.loads_script |= tag == "script"
        if not self._inside and tag in (*self.headings, "script", "style", "noscript"):
            self._inside = tag

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = ""

    def handle_data(self, data: str) -> None:
        if self._inside in self.headings:
            self.headings[self._inside] += data
        self.shows_text |= self._inside in ("", "h1") and bool(data.strip())


def obstacle(text: str) -> str | None:
    """Why a text is a page and no answer, if it is."""
    if not text[:1000].lstrip().startswith("<"):
        return None
    if _XML_FAULT.match(text[:1000]):
        return f"the reply is an XML error: {excerpt(text)}"
    try:
        page = _Page(text)
    except AssertionError:  # how html.parser rejects a broken declaration
        return None
    whole = _WHOLE_PAGE.search(text, 0, 1000)
    headings = [excerpt(heading, 80) for heading in page.headings.values() if whole]
    if page.asks_to_sign_in or any(map(SIGN_IN.search, headings)):
        return "the reply is an HTML sign-in page. Put the application's key or cookie under `header`."
    if trouble := next(filter(_TROUBLE.search, headings), None):
        return f"the reply is an HTML error page: {trouble}"
    if whole and (page.moves_on or (page.loads_script and not page.shows_text)):
        return "the reply is an HTML page with no answer in it. Give the address that the page itself calls."
    return None
