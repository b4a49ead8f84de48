"""A command line as a user writes it, on any system."""

import re
import shlex

# A word that starts like C:\, .\ or \\server, or that ends like a program's file with a backslash before it.
_WINDOWS_PATH = re.compile(r"""(?:^|[\s"'=])(?:[A-Za-z]:\\|\.{1,2}\\|\\\\\w)|\w\\[\w.-]+\.(?:exe|cmd|bat|py|js)\b""")
# No shell needs a backslash before a letter, so it parts folders unless the command has real escapes too.
_FOLDER = re.compile(r"(?:^|[\s=])[\w%.-]+\\\w")
_ESCAPE = re.compile(r"""\\[\s"']""")


def split_command(command: str) -> list[str]:
    """Quotes group words. In a command with a Windows path, a backslash is no escape."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if _WINDOWS_PATH.search(command) or (_FOLDER.search(command) and not _ESCAPE.search(command)):
        lexer.escape = ""
    return list(lexer)
