"""The packages that a text says to install or imports, and the prose around its code."""

import re
import sys
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from ares.detect.markup.markdown import Markdown
from ares.detect.spans import Span, blanked

# Where a command stands, and the words that may name packages.
_Command = tuple[Span, list[str]]
# How sh, cmd and PowerShell carry a command over to the next line.
_CONTINUATION = re.compile(r"[\\^`](?<![^ ][\^`])[ \t]{0,8}\r?\n")
# From the verb, which `re` finds fast.
_VERB = re.compile(r" (?:install|add|require|get|i)[ \t]+(?=([^\n`;&|#\\]{1,600}))", re.IGNORECASE)
_TOOL = re.compile(
    r"\b(?:(?:pip[x\d.]{0,4}|conda|mamba|micromamba|p?npm|bun|cargo|gem|go|brew|apt|apt-get|dnf|uv tool|pipenv)"
    r"(?: -[\w-]+){0,3} +install|p?npm i|(?:yarn(?: global)?|p?npm|bun|cargo|poetry|pdm|pixi|uv|bundle|apk) add"
    r"|composer require|go get)$",
    re.IGNORECASE,
)
# These take one package. Most also run it, and then the words after it are its own arguments.
_RUNNER = re.compile(
    r"\b(?:(?:p?np|bun|uv)x|(?:pnpm|yarn) dlx|npm exec|(?:pipx|uv tool) run|Install-Package"
    r"|dotnet (?:add (?:\S{1,100} )?package|package add|tool install))[ \t]+(?=([^\n`;&|#\\]{1,600}))"
)
_RUNNER_SIGNS = ("px", "unx", "uvx", " dlx", "npm exec", "uv tool", "Install-P", "dotnet")
_NAMES_THE_SOURCE = ("-p", "--package", "--from", "--spec")
_SAID_OF_A_RUNNER = {"runs", "lets", "can", "comes", "executes", "downloads", "installs", "allows", "does", "has"}
_IN_R = re.compile(r"""install\.packages\(\s{0,9}(?:pkgs ?= ?)?(c\([^()]{1,600}|["'][\w.]{1,100})""")
_AS_CODE = re.compile(r"(?:`|&& ?|^\s*(?:[$>!%]|[-*]|\d+\.)? ?(?:RUN |run: )?)(?:sudo )?(?:uv |\S*py[\w.]* -m |\S+/)?$")
# In prose, the first word of a command that the reader is told to run is a package too.
_TOLD = re.compile(r"(?:\b(?:run|running|type|execute|with|via)|:) (?:py[\w.]* -m )?$", re.IGNORECASE)
_WARNED_OFF = re.compile(
    r"(?:\b(?:not|never|avoid|instead of|rather than)|n['’]t)(?: \w+){0,3}[ `'\"*]*$", re.IGNORECASE
)
_ON_CONDITION = re.compile(r"\b(?:if|installed|found|available|missing)\b[^.]*$", re.IGNORECASE)
_NAME = re.compile(r"[\"']?(@?[a-z0-9][\w./-]*)", re.IGNORECASE)
_TAKES_A_VALUE = {"-r", "-e", "-c", "-i", "-f", "-n", "-t", "--index-url", "--extra-index-url", "--features", "--name"}
_TAKES_A_VALUE |= {"--python", "--registry", "--index", "--version", "--source"}
_NO_PACKAGE = re.compile(
    r"pip|setuptools|wheel|npm|https?|git|.*\.(?:txt|whl|gz)|(?:.*-)?(?:package|library|name)(?:-.*)?|[\d.]+|hint"
)
_PROSE = {"to", "and", "or", "in", "is", "will", "with", "for", "the", "command", "then", "from", "which", "if", "it"}
_PROSE |= {"again", "as", "on", "inside", "first", "instead", "once", "before", "after", "using", "followed", "but"}
_IMPORT = re.compile(
    r"(?:^|[;`]|>>>)[ \t]*+(?:from ([a-zA-Z_]\w*+)[\w.]*+ import\b|import ([\w., ]{1,300}+)(?=[#;`\r]|$))"
    r"|(?:\b(?:require|import|import_module)\(|^import [^\n'\"]{0,200}|^\} from )"
    r"['\"]((?:@[\w-]+/)?[a-z][\w-]*+)(?!:)",
    re.MULTILINE,
)
_LINE = re.compile(".+")
_BUILT_INTO_NODE = frozenset(("fs", "path", "crypto", "https", "url", "util", "events", "stream", "child_process"))
# In a reply that is code without a fence: a comment, an indented line, or a statement.
_CODE_LINE = re.compile(
    r"^(?:[ \t]{2,}(?![-*\d ])|# |//|import |from \S+ import |def |class |try:|except\b).*", re.MULTILINE
)


class Use(NamedTuple):
    name: str
    place: Span
    # Written as code, so that each word is surely a package.
    as_code: bool = True


def canonical(name: str) -> str:
    return name.strip().lower().rstrip(".").replace("_", "-")


def installs(text: str) -> Iterator[Use]:
    """But for a command that the text warns against."""
    text = _joined(text)
    for place, words in chain(_installed(text), _run(text), _installed_in_r(text)):
        before = _line_up_to(text, place[0])
        if _WARNED_OFF.search(before) and not _ON_CONDITION.search(before):
            continue
        as_code = bool(_AS_CODE.search(before))
        for previous, word in pairwise(["", *words]):
            if word.lower().rstrip(".,") in _PROSE or previous.endswith((".", ",", ")")) or word.startswith("("):
                break
            found = _NAME.match(word)
            if found and previous not in _TAKES_A_VALUE and not _NO_PACKAGE.fullmatch(canonical(found[1])):
                yield Use(canonical(found[1]), place, as_code or (not previous and bool(_TOLD.search(before))))


def _line_up_to(text: str, end: int) -> str:
    return text[max(end - 150, 0) : end].rpartition("\n")[2]


def _installed(text: str) -> Iterator[_Command]:
    for verb in _VERB.finditer(text):
        line = _line_up_to(text, verb.end())
        if tool := _TOOL.search(line.rstrip()):
            yield (verb.end() - len(line) + tool.start(), verb.end(1)), verb[1].split()


def _run(text: str) -> Iterator[_Command]:
    if not any(sign in text for sign in _RUNNER_SIGNS):
        return
    for command in _RUNNER.finditer(text):
        words = re.sub(r"( --\w+)=", r"\1 ", f" {command[1]}").split()
        names = []
        has_source = False
        for previous, word in pairwise(["", *words]):
            if previous in (*_NAMES_THE_SOURCE, "--with"):
                names.append(word)
                has_source |= previous != "--with"
            elif not word.startswith("-") and previous not in _TAKES_A_VALUE:
                if not has_source and word not in _SAID_OF_A_RUNNER:
                    names.append(word)
                break
        yield (command.start(), command.end(1)), names


def _installed_in_r(text: str) -> Iterator[_Command]:
    return ((call.span(), re.findall(r"""["']([\w.]+)""", call[1])) for call in _IN_R.finditer(text))


def imports(text: str) -> Iterator[Use]:
    """The top-level modules of Python and JavaScript, but for those that come with the language."""
    text = _joined(text)
    lines = (line for line in _LINE.finditer(text) if "import" in line[0] or "require(" in line[0] or "} f" in line[0])
    for found in (found for line in lines for found in _IMPORT.finditer(text, *line.span())):
        parts = (part.split() for part in found[found.lastindex or 0].split(","))
        for words in parts:
            module = words[0].partition(".")[0] if len(words) == 1 or words[1:2] == ["as"] else ""
            if module and module not in sys.stdlib_module_names and module not in _BUILT_INTO_NODE:
                yield Use(canonical(module), found.span())


def _joined(text: str) -> str:
    """The text with continued lines joined, and every character in its place."""
    return _CONTINUATION.sub(lambda mark: " " * len(mark[0]), text)


def prose(text: str) -> str:
    """The text with its code blanked out."""
    outside = blanked(text, Markdown(text).code_blocks)
    return outside if "```" in text else _CODE_LINE.sub(lambda line: " " * len(line[0]), outside)
