"""Reads YAML into plain values, and remembers the line of each."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from crawler.config.credentials import names_a_credential
from crawler.errors import InputError

Path = tuple[str | int, ...]
MAX_VALUES = 200_000
MAX_DEPTH = 40
_JSON_SCALAR = re.compile(r"true|false|-?\d{1,18}(\.\d+)?")
_LOOSE_JSON_SCALAR = re.compile(r"True|False|-?(?:0|[1-9]\d{0,17})(\.\d+)?")
_KEY_WITH_VALUE = re.compile(r"([\w-]+)[\s:=;]")
_CUT_AT_HASH = re.compile(r"[ \t]+#[\w-]")
# Text that is copied from a web page has no-break spaces where its layout had spaces.
_PASTED_SPACES = re.compile(r"^[ \xa0]*(?:-[ \xa0]+)?(?:[\w-]+:[ \xa0]+)?", re.M)
_ATTRIBUTE_TEST = re.compile(r"(?:data|aria)-[\w-]+|itemprop|itemscope|itemtype|href|[\w-]+[~|^$*]?=.*")
_SELECTOR_KEYS = {"css", "xpath", "regex", "rows", "detail", "follow", "next", "empty", "remove", "submit", "check",
                  "wait_for", "format", "template"}  # fmt: skip
_QUOTE_HINT = "quote a value that starts with one of [ { * & ! % @ ` or holds ': ', or inside {} one of , [ ] { }"


@dataclass
class Document:
    value: Any
    places: dict[Path, str] = field(default_factory=dict)
    """`FILE:LINE` for each path."""

    def place(self, path: Path) -> tuple[str, str]:
        """Where a path was written, and its dotted name. Parts that a short form left unwritten are skipped."""
        written: Path = ()
        for part in path:
            if (*written, part) in self.places:
                written = (*written, part)
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in written)
        return self.places[written], name.removeprefix(".")

    def is_overridden(self, path: Path) -> bool:
        """Whether `-a` has set that key, or one inside it."""
        return any(key[: len(path)] == path and place.startswith("-a ") for key, place in self.places.items())

    def overlay(self, other: "Document") -> None:
        """Overrides this document with another, mapping by mapping."""
        self.value = _merge(self.value, other.value)
        self.places.update(other.places)


def _merge(base: Any, over: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(over, dict):
        return over
    merged = base | {key: _merge(base.get(key), value) for key, value in over.items()}
    return {key: value for key, value in merged.items() if value is not None or base.get(key) is None}


def compose(text: str, label: str) -> Node | None:
    try:
        node: Node | None = YAML(typ="safe", pure=True).compose(_PASTED_SPACES.sub(_plain_spaces, text))
    except MarkedYAMLError as error:
        line, hint = _line_and_hint(error, text)
        raise InputError(f"{label}:{line}: not valid YAML ({error.problem}); {hint}") from None
    except (YAMLError, RecursionError) as error:
        raise InputError(f"{label}:1: not valid YAML ({str(error).splitlines()[0]})") from None
    return node


def _line_and_hint(error: MarkedYAMLError, text: str) -> tuple[int, str]:
    """ruamel.yaml tells its errors apart only by their words."""
    problem = str(error.problem)
    lacks_colon = "expected ':'" in problem
    is_noticed_late = lacks_colon or "<stream end>" in problem
    mark = (is_noticed_late and error.context_mark) or error.problem_mark or error.context_mark
    if "'\\t'" in problem:
        hint = "indent with spaces, not tabs"
    elif text.lstrip().startswith("```"):
        hint = "remove the ``` lines around it"
    elif lacks_colon:
        hint = "put a colon and a space after the key"
    else:
        hint = "put a regex in 'single quotes'" if "escape" in problem else _QUOTE_HINT
    return mark.line + 1, hint


def _plain_spaces(match: re.Match[str]) -> str:
    return match[0].replace("\xa0", " ")


def parse(text: str, label: str) -> Document:
    document = Document(None, {(): f"{label}:1"})
    if (node := compose(text, label)) is not None:
        document.value = _Builder(text, label, document.places).build(node, ())
    return document


def _is_selector_place(path: Path) -> bool:
    keys = [part for part in path if isinstance(part, str)]
    return bool(keys) and (keys[-1] in _SELECTOR_KEYS or keys[-2:-1] == ["fields"])


class _Builder:
    def __init__(self, text: str, label: str, places: dict[Path, str]) -> None:
        self.lines = re.split(r"\r\n|\r|\n", text)
        self.label = label
        self.places = places

    def build(self, node: Node, path: Path) -> Any:
        if len(self.places) > MAX_VALUES or len(path) > MAX_DEPTH:
            raise self._error(node, path[:3], f"more than {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        if isinstance(node, ScalarNode):
            return self._scalar(node, path)
        if isinstance(node, MappingNode):
            return {key: self._child(key, *nodes, path) for key, nodes in self._pairs(node, path).items()}
        if isinstance(node, SequenceNode) and len(node.value) == 1 and node.flow_style and _is_selector_place(path):
            only = node.value[0]
            if isinstance(only, ScalarNode) and not only.style and _ATTRIBUTE_TEST.fullmatch(only.value):
                raise self._error(node, path, f"YAML reads this as a list; quote the selector: '[{only.value}]'")
        return [self._child(index, child, child, path) for index, child in enumerate(node.value)]

    def _child(self, key: str | int, key_node: Node, node: Node, path: Path) -> Any:
        self.places[(*path, key)] = f"{self.label}:{key_node.start_mark.line + 1}"
        return self.build(node, (*path, key))

    def _pairs(self, node: MappingNode, path: Path) -> dict[str, tuple[Node, Node]]:
        merged: dict[str, tuple[Node, Node]] = {}
        own: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self._error(key, path, f"a key must be plain text; {_QUOTE_HINT}")
            if (slip := _KEY_WITH_VALUE.match(key.value)) and not value.value and names_a_credential(slip[1]):
                raise self._error(key, (*path, slip[1]), "expected a colon and a space")  # the rest is a secret
            if key.value == "<<" and not isinstance(value, ScalarNode) and len(path) <= MAX_DEPTH:
                for base in [value] if isinstance(value, MappingNode) else value.value:
                    if isinstance(base, MappingNode):
                        merged = self._pairs(base, (*path, "<<")) | merged
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                raise self._error(key, (*path, key.value), f"duplicate key, first on line {first}; remove one")
            else:
                own[key.value] = key, value
        return merged | own

    def _scalar(self, node: ScalarNode, path: Path) -> Any:
        text: str = node.value
        if node.style:
            return text
        self._refuse_cut(node, path)
        if text in ("", "~", "null"):
            return None
        if "json" in path[1:] and "fields" not in path and _LOOSE_JSON_SCALAR.fullmatch(text):
            return json.loads(text.lower())
        # Typed only where the text can be had back, so that 010 and 1.10 stay as written.
        if _JSON_SCALAR.fullmatch(text) and not re.match(r"-?0\d", text) and json.dumps(json.loads(text)) == text:
            return json.loads(text)
        return text

    def _refuse_cut(self, node: ScalarNode, path: Path) -> None:
        if not _is_selector_place(path):
            return
        keys = [part for part in path if isinstance(part, str)]
        mark = node.end_mark
        line = self.lines[mark.line] if mark.line < len(self.lines) else ""
        if node.value:
            rest = line[mark.column :]
        else:  # an empty value is placed at whatever follows it
            line = self.lines[int(self.places[path].rpartition(":")[2]) - 1]
            rest = line.partition(f"{keys[-1]}:")[2]
        if _CUT_AT_HASH.match(rest):
            whole = (node.value + rest).strip()
            message = f'YAML reads " #" as the start of a comment; quote the selector: "{whole}"'
            raise InputError(f"{self.places[path]}: {'.'.join(keys)}: {message}")

    def _error(self, node: Node, path: Path, message: str) -> InputError:
        return InputError(f"{self.label}:{node.start_mark.line + 1}: {'.'.join(map(str, path))}: {message}")
