"""JSON that a page is or holds in its scripts, and JMESPaths to its parts."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crawler.authoring import names
from crawler.documents.json_text import parse_json
from crawler.documents.page import Page

Spec = dict[str, Any]
"""A selector or field as a site file has it."""
MAX_LEAVES = 20_000
_MAX_DEPTH = 14
_MAX_LITERALS = 40
_ASSIGNMENT = re.compile(r"(?<![\w$])([A-Za-z_$][\w$]*)\s*=\s*(?=[{\[]\s*[\w\"'{\[])")


@dataclass(frozen=True)
class Block:
    """One JSON value of a page."""

    spec: Spec
    """Selects its text."""
    data: Any
    cost: float
    """How much less lasting a way to a value this is than the best anchor in HTML."""

    @property
    def is_linked_data(self) -> bool:
        return "ld+json" in self.spec.get("css", "")


def is_json(page: Page) -> bool:
    return isinstance(page.data, dict | list)


def blocks_of(page: Page) -> list[Block]:
    if is_json(page):
        return [Block({}, page.data, 0)]
    blocks = []
    for script in page.tree.iter("script"):
        code, kind, own_id = script.text or "", script.get("type", ""), script.get("id", "")
        if "json" in kind and '"' not in kind:
            has_id = re.fullmatch(r"[A-Za-z_][A-Za-z_-]*", own_id) and "ld+json" not in kind
            css = f"script#{own_id}" if has_id else f'script[type="{kind}"]'
            blocks.append(Block({"css": css}, parse_json(code), 0.8 if "ld+json" in kind else 2))
            continue
        for found in list(_ASSIGNMENT.finditer(code))[:_MAX_LITERALS]:
            opening = re.escape(code[found.end()])
            regex = rf"{re.escape(found[1])}\s*=\s*({opening}.*)"
            blocks.append(Block({"css": "script", "regex": regex}, parse_json(code[found.end() :]), 3.5))
    return [block for block in blocks if block.data and isinstance(block.data, dict | list)]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.A) else json.dumps(name, ensure_ascii=False)


def walk(data: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Every part of a JSON value, after its JMESPath."""
    yield path, data
    if depth >= _MAX_DEPTH:
        return
    if isinstance(data, dict):
        for key, inner in data.items():
            yield from walk(inner, f"{path}.{_key(key)}" if path else _key(key), depth + 1)
    elif isinstance(data, list):
        kinds = [entry.get("@type") if isinstance(entry, dict) else None for entry in data[:50]]
        for index, inner in enumerate(data):
            kind = kinds[index] if index < len(kinds) else None
            is_named = isinstance(kind, str) and kind.isalnum() and len(kinds) > 1 and kinds.count(kind) == 1
            step = f"""[?"@type"=='{kind}']""" if is_named else f"[{index}]"
            yield from walk(inner, path + step, depth + 1)


def is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float) and value != ""


def last_key(path: str) -> str:
    return re.sub(r"\[[^\]]*\]", "", path).rpartition(".")[2].strip('"')


def path_cost(path: str, field: str) -> float:
    positions = sum(0.3 if index == "0" else 1.5 for index in re.findall(r"\[(\d+)\]", path))
    made_up_keys = sum(bool(re.search(r"\d{2}", key)) for key in re.sub(r"\[[^\]]*\]", "", path).split("."))
    return 0.8 + 0.1 * path.count(".") + positions + 3 * made_up_keys - names.affinity(field, last_key(path))


def record_lists(page: Page) -> Iterator[tuple[Spec, float, list[Any]]]:
    """The lists of objects in a page's JSON: a `rows` selector for each, its cost, and its objects."""
    for block in page.derive(blocks_of):
        for _, (path, value) in zip(range(MAX_LEAVES), walk(block.data), strict=False):
            if isinstance(value, list) and value and all(isinstance(entry, dict) for entry in value):
                is_nested_in_a_list = re.search(r"\[\d+\]", path) is not None
                kinds = {str(entry.get("@type")) for entry in value}
                if len(kinds) == 1 and (len(value) > 1 or not (is_nested_in_a_list or block.spec)):
                    yield {**block.spec, "jmes": path or "[*]"}, block.cost + path_cost(path, ""), value
