"""Hides the credentials that a site file spells out, and puts them back into an edited text."""

import hmac
import re
import secrets
from collections.abc import Iterator

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from crawler.config.credentials import names_a_credential
from crawler.config.document import compose
from crawler.errors import InputError

Span = tuple[int, int]
_MARK = re.compile(r"••••\w+••••")
_PASSWORD = re.compile(r"[\w.%-]:([^/\s@:'\"]+)@[\w\[]")
_PARAMETER = re.compile(r"[?&]([\w.-]+)=([^&#\s'\"]+)")
_ADDRESS = re.compile(r"\w://([^\s'\"]+)")
_WEBHOOK_PATH = re.compile(r"https?://[^/\s]+/([^\s'\"]+)")
_WHOLE = re.compile(r"""\A['"]?(.+?)['"]?\Z""", re.S)
_PAIR = re.compile(r"""([\w-]+)['"]?:[ \t]+([^\s{\[#][^\n]*?)(?=[ \t]+#|, [\w-]+: |}*[ \t\r]*$)""", re.M)
_WITHOUT_COLON = re.compile(r"(?:^|[{,]|form:)[ \t]*([\w-]+)(?:[ \t]+|[:=](?=\S))([^\s:#,}][^\r\n,}]*)", re.M)
_YAML_BREAKS = re.compile(r"""[\s,:#'"\\{}\[\]]+""")
_key = secrets.token_bytes()


def set_key(token: str) -> None:
    """Makes marks outlast a restart. Without the token, no guess can be tested against one."""
    global _key
    _key = hmac.digest(token.encode(), b"marks", "sha256")


class MaskedFile:
    """A mark stands for one value, wherever in the file that is."""

    def __init__(self, text: str, earlier_text: str = "") -> None:
        """The marks of `earlier_text`, another version of the file, can be put back too."""
        self._secrets: dict[str, str] = {}
        self._mask(earlier_text)
        self.text = self._mask(text)

    def unmask(self, edited: str, label: str) -> str:
        """Raises InputError for a mark of another file."""

        def secret(mark: re.Match[str]) -> str:
            if mark[0] in self._secrets:
                return self._secrets[mark[0]]
            line = edited.count("\n", 0, mark.start()) + 1
            raise InputError(
                f"{label}:{line}: {mark[0]} stands for a credential that this file does not have; "
                "type the value, or a ${VARIABLE} that holds it"
            )

        return _MARK.sub(secret, edited)

    def hide(self, message: str) -> str:
        """An error may quote any piece of a credential, since a slip makes YAML cut it elsewhere."""
        pieces = {piece for secret in self._secrets.values() for piece in _YAML_BREAKS.split(secret) if piece}
        for piece in sorted(pieces, key=len, reverse=True):
            message = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "••••", message)
        return message

    def _mask(self, text: str) -> str:
        parts = []
        done = 0
        for start, end in sorted(set(_secret_spans(text)), key=lambda span: (span[0], -span[1])):
            if start >= done and "${" not in (secret := text[start:end]):
                mark = f"••••{hmac.digest(_key, secret.encode(), 'sha256').hex()[:6]}••••"
                self._secrets[mark] = secret
                parts += [text[done:start], mark]
                done = end
        return "".join(parts) + text[done:]


def _secret_spans(text: str) -> Iterator[Span]:
    """Passwords in URLs are found in comments too."""
    yield from (found.span(1) for found in _PASSWORD.finditer(text))
    yield from (found.span(2) for found in _PARAMETER.finditer(text) if names_a_credential(found[1]))
    yield from (found.span(2) for found in _WITHOUT_COLON.finditer(text) if names_a_credential(found[1]))
    try:
        values = list(_scalars(compose(text, ""), (), set()))
    except (InputError, RecursionError):  # a file with a slip in it is just the one that gets opened
        values = list(_scalars_by_line(text))
    for path, (start, end) in values:
        is_address = path[:1] == ("notify",) or path == ("announce", "to")
        if path in (("deliver",), ("deliver", "to")):
            pattern: re.Pattern[str] | None = _WEBHOOK_PATH
        else:
            pattern = _ADDRESS if is_address else _WHOLE if _is_credential(path) else None
        if pattern:
            yield from ((start + at.start(1), start + at.end(1)) for at in pattern.finditer(text[start:end]))


def _is_credential(path: tuple[str, ...]) -> bool:
    if "cookies" in path[-2:-1] or (path[-2:-1] == ("headers",) and path[-1].lower() == "cookie"):
        return True
    is_sent = path[:1] in (("http",), ("login",), ("start",), ("deliver",))
    is_sent = is_sent or bool({"headers", "form", "fill"} & set(path[:-1]))
    return is_sent and names_a_credential(path[-1])


def _scalars(node: Node | None, path: tuple[str, ...], seen: set[int]) -> Iterator[tuple[tuple[str, ...], Span]]:
    if isinstance(node, ScalarNode):
        yield path, (node.start_mark.index, node.end_mark.index)
    elif id(node) not in seen:  # an alias repeats a node
        seen.add(id(node))
        if isinstance(node, MappingNode):
            for key, value in node.value:
                yield from _scalars(value, (*path, str(key.value)), seen)
        elif isinstance(node, SequenceNode):
            for value in node.value:
                yield from _scalars(value, path, seen)


def _scalars_by_line(text: str) -> Iterator[tuple[tuple[str, ...], Span]]:
    """With no structure to go by, it hides too much rather than too little."""
    for found in _PAIR.finditer(text):
        if found[1] != "key":
            yield ("http", "headers", found[1]), found.span(2)
    for found in re.finditer(r"^(?:notify:|announce:|deliver:|\s+cookies:).*(?:\n[ \t-].*)*", text, re.M):
        yield ("notify",), found.span()
        if "cookies:" in found[0]:
            inner = _PAIR.finditer(text, found.start() + found[0].index(":"), found.end())
            yield from ((("http", "cookies", pair[1]), pair.span(2)) for pair in inner)
