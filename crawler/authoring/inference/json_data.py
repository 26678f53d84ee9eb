"""JSON that a page is or holds in its scripts, and JMESPaths to its parts."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crawler.authoring.inference import names
from crawler.authoring.inference.dom import attribute
from crawler.authoring.inference.ranker import Features
from crawler.authoring.inference.specs import Spec
from crawler.documents.json_text import Jmes, parse_json
from crawler.documents.page import Page

MAX_LEAVES = 20_000
_NAMING_KEYS = ("@type", "__typename", "type")
_MAX_DEPTH = 14
_MAX_LITERALS = 40
_ASSIGNMENT = re.compile(r"(?<![\w$])([A-Za-z_$][\w$]*)\s*=\s*(?=[{\[]\s*[\w\"'{\[])")


@dataclass(frozen=True)
class Block:
    """One JSON value of a page."""

    spec: Spec
    """Selects its text."""
    data: Any
    features: Features

    @property
    def is_linked_data(self) -> bool:
        return "ld+json" in self.spec.get("css", "")


def blocks_of(page: Page) -> list[Block]:
    if page.is_data:
        return [Block({}, page.data, Features())]
    blocks = []
    for script in page.tree.iter_elements("script"):
        code = script.text
        kind = attribute(script, "type")
        own_id = attribute(script, "id")
        if "json" in kind and '"' not in kind:
            has_id = re.fullmatch(r"[A-Za-z_][A-Za-z_-]*", own_id) and "ld+json" not in kind
            css = f"script#{own_id}" if has_id else f'script[type="{kind}"]'
            blocks.append(Block({"css": css}, parse_json(code), Features(in_script=1, app_state="ld+json" not in kind)))
            continue
        for found in list(_ASSIGNMENT.finditer(code))[:_MAX_LITERALS]:
            opening = re.escape(code[found.end()])
            regex = rf"{re.escape(found[1])}\s*=\s*({opening}.*)"
            blocks.append(
                Block(
                    {"css": "script", "regex": regex},
                    parse_json(code[found.end() :]),
                    Features(in_script=1, app_state=1, in_code=1),
                )
            )
    if "__next_f" in page.source or "__NUXT__" in page.source:
        from crawler.loaders.builtins.structured import script_data

        blocks.append(Block({"builtin": "structured"}, script_data(page), Features(in_script=1, app_state=1)))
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
        for step, inner in zip(_steps_into(data), data, strict=True):
            yield from walk(inner, path + step, depth + 1)


def _steps_into(entries: list[Any]) -> Iterator[str]:
    """An entry goes by its type or name where it has one of its own, as in a list of properties."""
    records = [entry if isinstance(entry, dict) else {} for entry in entries[:50]]
    counts = Counter(key for record in records for key in record)
    tags = Counter((key, str(record[key])) for record in records for key in record if isinstance(record[key], str))
    for index in range(len(entries)):
        record = records[index] if index < len(records) > 1 else {}
        is_property = len(record) <= 4 and "value" in record
        naming = [key for key in record if key != "value"] if is_property else _NAMING_KEYS
        tagged = (key for key in naming if re.fullmatch(r"[^\W\d][\w -]*", str(record.get(key, ""))))
        own_key = next((key for key, value in record.items() if counts[key] == 1 and isinstance(value, dict)), None)
        if key := next((key for key in tagged if tags[key, str(record[key])] == 1), None):
            yield f"[?{_key(key)}=='{record[key]}']"
        else:
            yield f"[?{_key(own_key)}]" if own_key else f"[{index}]"


def is_by_position(path: str, in_row: bool) -> bool:
    """Whether it counts its way into a payload, where another page has other things. A row may be a list of cells."""
    return bool(re.search(r"\[[1-9]\d*\]", re.sub(r"^\[\d+\]", "", path) if in_row else path))


def is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float) and value != ""


def last_key(path: str) -> str:
    return re.sub(r"\[[^\]]*\]", "", path).rpartition(".")[2].strip('"')


def path_features(path: str, field: str = "") -> Features:
    keys = re.sub(r"\[[^\]]*\]", "", path).split(".")
    return Features(
        json_depth=(len(keys) - 1) / _MAX_DEPTH,
        position=len(re.findall(r"\[\d+\]", path)),
        json_id_as_key=sum(bool(re.search(r"\d{2}", key)) for key in keys),
        named_like_field=-names.relatedness(field, last_key(path)),
    )


def record_lists(page: Page) -> Iterator[tuple[Spec, Features, list[Any]]]:
    """The lists of records in a page's JSON: a `rows` selector for each, its features, and its records."""
    for block in page.derive(blocks_of):
        lists: dict[str, list[Any]] = {}
        for _, (path, value) in zip(range(MAX_LEAVES), walk(block.data), strict=False):
            if isinstance(value, list) and value and _are_records(value):
                lists.setdefault(_in_all_groups(path), []).extend(value)
            elif isinstance(value, dict) and len(value) > 1 and all(re.search(r"\d", key) for key in value):
                # Its keys are ids or days, and so are data themselves.
                if all(isinstance(inner, dict) for inner in value.values()):
                    lists.setdefault(f"{path}.*".lstrip("."), list(value.values()))
                elif all(isinstance(inner, list) for inner in value.values()):
                    lists.setdefault(f"{path}.*[]".lstrip("."), [one for inner in value.values() for one in inner])
        for path, records in lists.items():
            if len(records) > 1 or (records and "[]" not in path and not block.spec):
                if "[]" in path or "*" in path:  # a projection reaches groups past the limit of the walk, too
                    records = Jmes(path)(block.data) or []
                if records and _are_records(records):
                    yield {**block.spec, "jmes": path or "[*]"}, block.features + path_features(path), records


def _are_records(entries: list[Any]) -> bool:
    if all(isinstance(entry, dict) for entry in entries):
        return len({str(entry.get("@type")) for entry in entries}) == 1
    is_table = all(isinstance(entry, list) and len(entry) == len(entries[0]) > 1 for entry in entries)
    return is_table and len(entries) > 2 and not any(isinstance(cell, dict | list) for cell in entries[0])


def _in_all_groups(path: str) -> str:
    """`days[2].events` becomes `days[].events[]`."""
    everywhere = re.sub(r"""\[\d+\]|\[\?(?!"@type")[^\]]*==[^\]]*\]""", "[]", path)
    return path if everywhere == path else f"{everywhere}[]"
