"""JavaScript cut into tokens, which is enough to tell code from strings and comments."""

import re
from typing import NamedTuple

_LINE_ENDS = "\n\r\u2028\u2029"
_TOKEN = re.compile(
    rf"(?P<space>\s+|//[^{_LINE_ENDS}]*|/\*.*?\*/)"
    r"""|(?P<string>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
    r"|(?P<number>\d[\w.]*)|(?P<word>[\w$]+)|(?P<mark>\.\.\.|\?\.|\+\+|--|/(?!\*)|[-+*%&|^~!?:;,.<>=(){}\[\]`])",
    re.DOTALL,
)
_REGEX = re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/[a-z]*")
_ANOTHER_SLASH = re.compile(r"[^/\n]*+/")
_TEMPLATE_TEXT = re.compile(r"((?:[^`\\$]|\\.|\$(?!\{))*+)(`|\$\{)", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u\{([\da-fA-F]{1,6})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(\r\n|.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}
_ESCAPED |= dict.fromkeys([*_LINE_ENDS, "\r\n"], "")
# After these words a value begins.
KEYWORDS = {"return", "typeof", "case", "in", "of", "await", "yield", "void", "delete", "new", "throw", "else", "do"}
KEYWORDS |= {"instanceof", "const", "let", "var", "default", "extends"}


class Token(NamedTuple):
    # A string, number, word or mark. `other` is a regular expression, or a template that has values in it.
    kind: str
    # Of a string, its value.
    text: str

    @property
    def code(self) -> str:
        return "" if self.kind == "string" else self.text


def tokens_of(source: str) -> list[Token]:
    """Raises ValueError where it cannot be sure."""
    tokens: list[Token] = []
    # For each open brace, whether it is a template's.
    braces: list[bool] = []
    position = 0
    while position < len(source):
        found = _TOKEN.match(source, position)
        if not found:
            raise ValueError("not JavaScript")
        kind, text, position = found.lastgroup, found[0], found.end()
        if text == "`" or (text == "}" and braces and braces.pop()):
            piece = _TEMPLATE_TEXT.match(source, position)
            if not piece:
                raise ValueError("an open template")
            position = piece.end()
            if text == piece[2] == "`":
                tokens.append(Token("string", _unescaped(piece[1])))
                continue
            # Its values stand as if in brackets.
            tokens.append(Token("other", "") if text == "`" else Token("mark", ")"))
            if piece[2] == "${":
                braces.append(True)
                tokens.append(Token("mark", "("))
        elif text == "/" and _begins_regex(tokens, is_alone=not _ANOTHER_SLASH.match(source, position)):
            regex = _REGEX.match(source, position - 1)
            if not regex:
                raise ValueError("an open regular expression")
            position = regex.end()
            tokens.append(Token("other", ""))
        elif kind == "string":
            tokens.append(Token("string", _unescaped(text[1:-1])))
        elif kind != "space":
            tokens.append(Token(str(kind), text))
            if text == "{":
                braces.append(False)
    return tokens


def _begins_regex(before: list[Token], *, is_alone: bool) -> bool:
    """Whether a slash does, or divides. One that is alone in its line can only divide."""
    if is_alone:
        return False
    if not before:
        return True
    last = before[-1]
    if last.code in (")", "}", "++", "--", "of") or (last.code in KEYWORDS and before[-2:-1] == [Token("mark", ".")]):
        raise ValueError("only a parser could tell")
    return last.code in KEYWORDS or (last.kind == "mark" and last.text != "]")


def _unescaped(text: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if digits := escape[1] or escape[2] or escape[3]:
            return chr(int(digits, 16))
        return _ESCAPED.get(escape[4], escape[4])

    return _ESCAPE.sub(meaning, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
