"""Hints say `scrapy COMMAND`. This spells them the way that the user started the program."""

import os
import re
import shlex
import shutil
import sys
from functools import cache

_COMMANDS = (
    "crawl demo export fetch learn list parse repair replay report serve shell sites status store test try undo "
    "validate"
)
_HINT = re.compile(rf"(?<![\w/\\.-])(?<!-m )scrapy(?= (?:{'|'.join(_COMMANDS.split())})\b)")
_NEXT_COMMAND = re.compile(r"; (?:(?!; ).)*(?:scrapy|sitewright|crawler)'? (?:repair|status|undo|crawl)\b.*")


def as_typed(text: str) -> str:
    return _HINT.sub(lambda _: program_name(), text)


def without_command(text: str) -> str:
    """Up to the clause that says which command to type next."""
    return _NEXT_COMMAND.sub("", text)


def program_name() -> str:
    return _program(sys.argv[0], sys.orig_argv[0])


@cache
def _program(path: str, python: str) -> str:
    folder, name = os.path.split(path)
    if name == "__main__.py" and (package := os.path.basename(folder)) in ("crawler", "scrapy"):
        return f"{_shortest(python)} -m {package}"
    return _shortest(path) if name.removesuffix(".exe") in ("scrapy", "sitewright") else "scrapy"


def _shortest(path: str) -> str:
    """A shell hands over the whole path of a program that it found on PATH."""
    name = os.path.basename(path).removesuffix(".exe")
    found = shutil.which(name)
    if not os.path.dirname(path) or (found and os.path.dirname(found) == os.path.dirname(path)):
        return name
    return path if os.name == "nt" else shlex.quote(path)
