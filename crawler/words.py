"""The words of a name, and a count in words."""

import re

_ASCII_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def ascii_words(name: str) -> list[str]:
    """`APIKey`, `api_key` and `api-key2` are all `api` and `key`. Any other character parts words."""
    return [word.lower() for word in _ASCII_WORD.findall(name)]


def counted(number: int, noun: str) -> str:
    """`1 item`, or `1,200 items`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
