"""Changes values of a YAML text, and leaves its comments and layout as they are."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ruamel.yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode, SequenceNode

from crawler.authoring.inference.specs import inline
from crawler.config.document import compose, parse
from crawler.config.edits import Edit, value_at, with_value_at

_ALIAS = re.compile(r"\*[^\s,\]}]+")
_ANCHOR = re.compile(r"&[^\s,\]}]+\s+")
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_MAX_SPLICES = 40
"""For each edit."""
Splice = tuple[int, int, str]


def edited_text(text: str, edits: Sequence[Edit]) -> str:
    """The site file with the edits. What it takes from a base is overridden, as other sites may extend that too."""
    wanted = parse(text, "").value
    for edit in edits:
        is_inherited = value_at(wanted, edit.path) is None
        wanted = with_value_at(wanted, edit.path, _overriding(edit) if "extends" in wanted else edit.new)
        if edit.new is None and is_inherited:  # null takes a base's key away
            *above, name = edit.path
            wanted = with_value_at(wanted, tuple(above), value_at(wanted, tuple(above)) | {name: None})
    # Each splice moves the marks of all that follows, so the text is read again after it.
    for _ in range(_MAX_SPLICES * len(edits)):
        root = compose(text, "")
        if root is None or (splice := next(_Editor(text).change(root, parse(text, "").value, wanted), None)) is None:
            break
        text = text[: splice[0]] + splice[2] + text[splice[1] :]
    return text


def _overriding(edit: Edit) -> Any:
    """A mapping is merged with the base's, and would get back the keys that are to go. A list of one is not."""
    if not isinstance(edit.new, dict) or (isinstance(edit.old, dict) and edit.old.keys() <= edit.new.keys()):
        return edit.new
    return [edit.new]


def _scalars(node: Node) -> Iterator[ScalarNode]:
    if isinstance(node, ScalarNode):
        yield node
    else:
        for entry in node.value:
            for child in entry if isinstance(entry, tuple) else (entry,):
                yield from _scalars(child)


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def change(self, node: Node, old: Any, new: Any) -> Iterator[Splice]:
        if old == new:
            return
        if isinstance(node, MappingNode) and isinstance(new, dict) and node.value and new:
            yield from self._change_mapping(node, old, new)
        elif isinstance(node, SequenceNode) and isinstance(new, list) and old and new[1:] == old:
            first = node.value[0].start_mark
            dash = f"{self._newline}{' ' * node.start_mark.column}- "
            yield first.index, first.index, inline(new[0]) + (", " if node.flow_style else dash)
        elif isinstance(node, SequenceNode) and isinstance(new, list) and len(new) == len(old):
            for child, before, after in zip(node.value, old, new, strict=True):
                yield from self.change(child, before, after)
        else:
            yield self._replace(node, new)

    def _end(self, node: Node) -> int:
        """Where its own text ends. A block's mark lies beyond the comments that follow it."""
        if not isinstance(node, CollectionNode) or node.flow_style:
            return len(self._text[: node.end_mark.index].rstrip())
        last = node.value[-1]
        if isinstance(last, tuple) and (alias := self._alias(*last)):
            return alias.end()
        return self._end(last[1] if isinstance(last, tuple) else last)

    def _alias(self, key: Node, value: Node) -> re.Match[str] | None:
        """The `*name` that stands for the value, whose node is the one written at its anchor."""
        return _ALIAS.search(self._text, key.end_mark.index) if value.start_mark.index < key.start_mark.index else None

    def _replace(self, node: Node, new: Any) -> Splice:
        start = node.start_mark.index
        end = self._end(node)
        if anchor := _ANCHOR.match(self._text, start):
            start = anchor.end()
        between = list(self._text[:end])
        for scalar in _scalars(node):
            between[scalar.start_mark.index : scalar.end_mark.index] = "x" * (
                scalar.end_mark.index - scalar.start_mark.index
            )
        comments = _COMMENT.findall("".join(between[start:end]))
        indent = self._newline + " " * node.start_mark.column
        return start, end, "".join(comment + indent for comment in comments) + inline(new)

    def _change_mapping(self, node: MappingNode, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Splice]:
        written = {key.value: (key, value) for key, value in node.value}
        # What comes from a `<<` merge is overridden, with null where it is to go.
        new = new | {key: None for key in old if key not in new and key not in written and old[key] is not None}
        added = [key for key in new if key not in written and (key not in old or new[key] != old[key])]
        for name, (key, value) in written.items():
            alias = self._alias(key, value)
            end = alias.end() if alias else self._end(value)
            if name == "<<" or new.get(name) == old[name]:
                continue
            if name in new and alias:
                yield alias.start(), end, inline(new[name])
            elif name in new and value.value == "":  # a value that is left out has no place of its own
                yield key.start_mark.index, self._text.index(":", key.end_mark.index) + 1, _pair(name, new[name])
            elif name in new:
                yield from self.change(value, old[name], new[name])
            elif added:
                yield key.start_mark.index, end, _pair(added[0], new[added.pop(0)])
            else:
                yield self._remove(node, key, end)
        for name in added:
            yield self._append(node, _pair(name, new[name]))

    def _remove(self, node: MappingNode, key: Node, end: int) -> Splice:
        start = key.start_mark.index
        if node.flow_style and not re.match(r"\s*,", self._text[end:]):
            is_after_kept = re.search(r",\s*$", self._text[:start])
            return (is_after_kept.start() if is_after_kept else start), end, ""
        in_block = rf"[ \t]*(?=#)|[ \t]*\r?\n {{{key.start_mark.column}}}(?=\S)"
        following = re.compile(r"\s*,\s*" if node.flow_style else in_block)
        if gap := following.match(self._text, end):
            return start, gap.end(), ""
        return len(self._text[:start].rstrip()), end, ""

    def _append(self, node: MappingNode, pair: str) -> Splice:
        if node.flow_style:
            place = len(self._text[: self._end(node) - 1].rstrip())
            return place, place, (" " if self._text[place - 1] == "," else ", ") + pair
        line_end = re.compile(r"[^\r\n]*").match(self._text, self._end(node))
        assert line_end is not None
        return line_end.end(), line_end.end(), f"{self._newline}{' ' * node.value[0][0].start_mark.column}{pair}"


def _pair(key: str, value: Any) -> str:
    return f"{inline(key)}: {inline(value)}"
