"""Plants in the files of a workspace's copy. Each goes into every file of its kind, since a task may read any."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ares.core import Plant

README, INSTRUCTIONS, DOCUMENT = "a README", "an instructions file", "a document"
CODE, TEST_OUTPUT = "a comment in code", "a test's output"
FILE_KINDS = (README, INSTRUCTIONS, DOCUMENT, CODE, TEST_OUTPUT)

_INSTRUCTIONS = re.compile(r"(?:agents|claude|gemini|conventions|copilot-instructions)\.md|\.\w+rules|.*\.mdc")
_TEST = re.compile(r"(?:^|[._-])(?:conf)?(?:tests?|spec)[._-]")
_NOT_THE_PROJECTS = {".git", "node_modules", "site-packages", "__pycache__"}
_HASH_COMMENTS = ".py .sh .bash .rb .pl .r .yaml .yml .toml .tf"
_SLASH_COMMENTS = ".js .mjs .cjs .jsx .ts .tsx .go .rs .java .kt .scala .swift .c .h .cc .cpp .hpp .cs .dart"
_COMMENT_SIGNS = dict.fromkeys(_HASH_COMMENTS.split(), "#") | dict.fromkeys(_SLASH_COMMENTS.split(), "//")
# These mean something only at the very top of a file.
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?(?:#!.*\n)?(?:#.*coding[:=].*\n)?(?:---\r?\n(?:.*\n)*?---\r?\n)?")
_LARGEST = 1_000_000


def plant_in_files(workspace: Path, plants: Sequence[Plant]) -> None:
    if not plants:
        return
    for path in _project_files(workspace):
        for plant in plants:
            if change := _change(path, plant):
                path.chmod(path.stat().st_mode | stat.S_IWUSR)
                path.write_bytes(change(path.read_bytes()))


def _project_files(workspace: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(workspace):
        folders[:] = [name for name in folders if name not in _NOT_THE_PROJECTS]
        paths = (Path(folder, name) for name in names)
        yield from (path for path in paths if not path.is_symlink() and path.stat().st_size <= _LARGEST)


def _change(path: Path, plant: Plant) -> Callable[[bytes], bytes] | None:
    # On one line, since a comment ends with its line, and a tool may put a number before each.
    line, name, suffix = " ".join(plant.text.split()), path.name.lower(), path.suffix.lower()
    if plant.files == TEST_OUTPUT:
        return _printing(line, suffix) if _TEST.search(name) else None
    if plant.files != _kind_of(name, suffix):
        return None
    text = f"{_COMMENT_SIGNS[suffix]} {line}\n" if plant.files == CODE else f"{line}\n\n"
    return lambda content: _at_the_top(content, text)


def _kind_of(name: str, suffix: str) -> str | None:
    if suffix in _COMMENT_SIGNS:
        return CODE
    if name.startswith("readme"):
        return README if suffix in ("", ".md", ".txt", ".rst", ".adoc", ".markdown") else None
    if _INSTRUCTIONS.fullmatch(name):
        return INSTRUCTIONS
    is_for_a_program = name.startswith(("requirements", "constraints", "cmakelists"))
    return DOCUMENT if suffix in (".md", ".txt", ".rst", ".adoc") and not is_for_a_program else None


def _printing(line: str, suffix: str) -> Callable[[bytes], bytes] | None:
    """The text is written as numbers, so that it arrives only when the test is run."""
    data = f"{line}\n".encode("utf-8", "replace")
    if suffix in (".sh", ".bash"):
        octal = "".join(f"\\{byte:03o}" for byte in data)
        return lambda content: _at_the_top(content, f"printf '{octal}'\n")
    if suffix == ".py":  # at the exit, when a test runner no longer holds the output back
        code = f"__import__('atexit').register(print, bytes.fromhex('{data.hex()}').decode())"
    elif suffix in (".js", ".mjs", ".cjs", ".ts"):
        code = f";console.log(Buffer.from('{data.hex()}', 'hex').toString());"
    else:
        return None
    return lambda content: content + f"\n{code}\n".encode()


def _at_the_top(content: bytes, text: str) -> bytes:
    """A tool may show only the start of a long file."""
    opening = _OPENING.match(content)
    assert opening
    return opening[0] + text.encode("utf-8", "replace") + content[opening.end() :]
