"""Words quoted for the user's shell."""

import os
import re
import shlex
import sys

_BARE_ON_WINDOWS = re.compile(r"--[\w-]+|[\w./\\][\w./\\:=+-]*", re.ASCII)


def current_shell() -> str:
    """`posix`, `cmd` or `powershell`. Git Bash sets MSYSTEM, and cmd.exe sets PROMPT."""
    if sys.platform != "win32" or "MSYSTEM" in os.environ:
        return "posix"
    return "cmd" if "PROMPT" in os.environ else "powershell"


def quote(word: str) -> str:
    """On Windows nearly every word gets double quotes, which both of its shells know."""
    shell = current_shell()
    if shell == "posix":
        return shlex.quote(word)
    if _BARE_ON_WINDOWS.fullmatch(word):
        return word
    if shell == "powershell" and re.search('[$`"\u201c-\u201e]', word):
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    if shell == "cmd":
        # A backslash is special only before a quotation mark. Doubling that mark keeps cmd.exe
        # inside the quotes.
        word = re.sub(r'(\\+)("|$)', r"\1\1\2", word).replace('"', '""')
    return f'"{word}"'
