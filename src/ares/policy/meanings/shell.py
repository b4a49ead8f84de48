"""The programs that a shell command runs. Only constructs that are known to run nothing else are read."""

import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Parser

Words = list[str]
_GROUPS = {"program", "list", "pipeline", "subshell", "redirected_statement", "negated_command"}
_OPERATORS = {"&&", "||", "|", "|&", ";", "&", "(", ")", "!", "comment"}
_SHELLS = {f"{folder}{name}" for folder in ("", "/bin/", "/usr/bin/") for name in ("bash", "sh", "zsh")}
# The grammar and bash do not always agree where these end a word.
_ODD = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]|\\\n|[^\S \t\n]")
# One word with nothing in it that the shell computes: bare, escaped or quoted pieces.
_LITERAL = re.compile(r"""(?!#)(?:[^\s'"\\$`;&|<>()]|\\[^\n]|'[^']*'|"(?:[^"\\$`]|\\[^\n])*")+""")
_HARMLESS_REDIRECT = re.compile(r"\d?>&[\d-]|(?:\d?>>?|&>>?)\s*/dev/null|<\s*(?!/dev/)[\w./-]+")
_DEEPEST, _LONGEST = 3, 20_000


class _Unreadable(Exception):
    pass


def commands_in(command: str) -> list[Words] | None:
    """The words of each program that it runs. None if it may run or write anything else."""
    try:
        return list(_in_text(command, _DEEPEST))
    except (_Unreadable, RecursionError):
        return None


def runs_only(command: str, permitted: Iterable[str]) -> bool:
    """Each of `permitted` is a program with any first arguments, such as `git status`."""
    found, starts = commands_in(command), [shlex.split(entry) for entry in permitted]
    return found is not None and all(any(words[: len(start)] == start for start in starts) for words in found)


def _unwrapped(words: Words, depth: int) -> Iterator[Words]:
    if len(words) == 3 and words[0] in _SHELLS and words[1] in ("-c", "-lc"):
        yield from _in_text(words[2], depth - 1)
    else:
        yield words


def _in_text(text: str, depth: int) -> Iterator[Words]:
    if depth < 0 or len(text) > _LONGEST or _ODD.search(text):
        raise _Unreadable
    source = text.encode()
    root = _parser().parse(source).root_node
    if root.has_error or source[: root.start_byte].strip() or source[root.end_byte :].strip():
        raise _Unreadable
    yield from _in_node(root, source, depth)


def _in_node(node: "Node", source: bytes, depth: int) -> Iterator[Words]:
    if node.type == "command":
        _check_gaps(node, source, b" \t")
        yield from _unwrapped(list(_words_of(node, source)), depth)
    elif node.type == "file_redirect":
        if not _HARMLESS_REDIRECT.fullmatch(_text(node, source)):
            raise _Unreadable
    elif node.type in _GROUPS:
        _check_gaps(node, source, b" \t\n")
        for child in node.children:
            yield from _in_node(child, source, depth)
    elif node.type not in _OPERATORS:
        raise _Unreadable
    elif node.type == "comment" and source[node.start_byte - 1 : node.start_byte] not in b" \t\n":
        raise _Unreadable  # within a word, bash takes # for a letter


def _words_of(command: "Node", source: bytes) -> Iterator[str]:
    end = -1
    for child in command.children:
        text = _text(child, source)
        if child.type in ("variable_assignment", "file_redirect") or child.start_byte == end:
            raise _Unreadable
        if not _LITERAL.fullmatch(text):
            raise _Unreadable
        end = child.end_byte
        yield shlex.split(text)[0]


def _check_gaps(node: "Node", source: bytes, blanks: bytes) -> None:
    """The grammar has passed over nothing between its parts."""
    edges = [node.start_byte, *(at for child in node.children for at in child.byte_range), node.end_byte]
    if any(source[start:end].strip(blanks) for start, end in zip(edges[::2], edges[1::2], strict=True)):
        raise _Unreadable


def _text(node: "Node", source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode()


def _parser() -> "Parser":
    """A new one each time, since tools may be checked in several threads."""
    from tree_sitter import Parser

    return Parser(_bash())


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
