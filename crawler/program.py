"""Hints say `scrapy COMMAND`. This spells them the way that the user started the program."""

import os
import re
import shutil
import sys

_HINT = re.compile(r"\bscrapy(?= (?:crawl|demo|export|learn|list|repair|report|sites|status|try|validate)\b)")


def as_typed(text: str) -> str:
    name = os.path.basename(sys.argv[0]).removesuffix(".exe")
    if name not in ("scrapy", "sitewright"):
        return text
    program = name if shutil.which(name) or os.path.isabs(sys.argv[0]) else sys.argv[0]
    return _HINT.sub(lambda _: program, text)
