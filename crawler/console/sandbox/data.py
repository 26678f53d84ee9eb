"""Writes a page of JSON, CSV or XML for the frame, with values that can be clicked."""

import json
from html import escape
from itertools import count
from typing import Any

from turbohtml import Element, Text

from crawler.authoring.inference.json_data import MAX_LEAVES
from crawler.console.sandbox.markup import FOR_POINTING, NUMBER
from crawler.documents.page import Page

_LOOKS = f"""<style>
body {{ margin: .8rem; font: 13px/20px ui-monospace, Menlo, Consolas, monospace; color: #5b6472; }}
div div {{ margin-left: 2ch; overflow-wrap: anywhere; }}
[{NUMBER}] {{ color: #14407a; }}
</style>"""
_CUT = "<div>…</div>"


def data_document(page: Page) -> str:
    """Its numbers are those of `values_of` for data, and of `elements_of` for XML."""
    if page.is_data:
        content = _Writer().value(page.data)
    elif page.is_xml:
        content = _Writer().element(page.tree)
    else:
        content = "This file cannot be shown."
    return f"<!doctype html>{_LOOKS}{FOR_POINTING}<div>{content}</div>"


class _Writer:
    def __init__(self) -> None:
        self._numbers = count()
        self._is_full = False

    def _next_number(self) -> int:
        number = next(self._numbers)
        self._is_full = number + 1 >= MAX_LEAVES
        return number

    def value(self, value: Any) -> str:
        if not isinstance(value, dict | list):
            return _clickable(self._next_number(), json.dumps(value, ensure_ascii=False, default=str))
        lines = []
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if self._is_full:
                lines.append(_CUT)
                break
            label = f"{escape(str(key))}: " if isinstance(value, dict) else ""
            lines.append(f"<div>{label}{self.value(inner)}</div>")
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        return opening + "".join(lines) + closing

    def element(self, element: Element) -> str:
        """What is inside it."""
        parts = []
        for child in element:
            if self._is_full:
                parts.append(_CUT)
                break
            if isinstance(child, Text):
                parts.append(escape(child.data))
            elif isinstance(child, Element):
                number = self._next_number()
                attributes = "".join(f' {name}="{child.attr(name)}"' for name in child.attrs)
                opening = escape(f"<{child.tag}{attributes}>")
                inside = self.element(child)
                parts.append(f'<div {NUMBER}="{number}" tabindex="0">{opening}{inside}</div>')
        return "".join(parts)


def _clickable(number: int, text: str) -> str:
    return f'<span {NUMBER}="{number}" tabindex="0">{escape(text)}</span>'
