"""Prints what try, learn and repair found. Scraped text is only ever text: no markup, escapes or secrets."""

import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from crawler.authoring.preview.page import Preview
from crawler.authoring.preview.trace import Step, shown
from crawler.authoring.repair.result import Check, State
from crawler.export.preview import brief
from crawler.items import Values, is_empty
from crawler.secrets import SECRETS
from crawler.tasks import Link

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPED_WIDTH = 200
_NARROWEST_COLUMN = 14
_LINKS_OF_A_KIND = 8
_STATE_STYLES = {State.WORKS: "", State.MENDED: "green", State.BROKEN: "red", State.UNCHECKED: "yellow"}


class Display:
    def __init__(self, file: IO[str]) -> None:
        self._console = Console(file=file, highlight=False, width=None if file.isatty() else _PIPED_WIDTH)

    def _text(self, text: str, style: str = "") -> Text:
        safe = _CONTROLS.sub("\ufffd", SECRETS.hide(text))
        return Text(safe.encode(self._console.encoding, "replace").decode(self._console.encoding), style)

    def say(self, text: str = "", style: str = "") -> None:
        self._console.print(self._text(text, style), soft_wrap=True)

    def _table(self, headings: Iterable[str], rows: Iterable[Iterable[Text]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for heading in headings:
            table.add_column(self._text(heading), overflow="fold")
        for row in rows:
            table.add_row(*row)
        with self._console.capture() as captured:
            self._console.print("", table)
        print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n", file=self._console.file)

    def _value(self, value: Any, limit: int) -> Text:
        # Hidden before it is cut short, or the start of a secret would show.
        return self._text("(empty)", "dim") if is_empty(value) else self._text(brief(SECRETS.hide_in(value), limit))

    def items(self, items: Sequence[Values], most: int) -> None:
        names = list({name: None for item in items for name in item})
        if len(items) == 1 or len(names) * _NARROWEST_COLUMN > self._console.width:
            most = min(most, 3)
            headings = ["value"] if len(items) == 1 else [f"item {n + 1}" for n in range(min(most, len(items)))]
            rows = [
                [self._text(name, "bold"), *(self._value(item.get(name), 160) for item in items[:most])]
                for name in names
            ]
            self._table(["field", *headings], rows)
        elif items:
            self._table(names, ([self._value(item.get(name), 70) for name in names] for item in items[:most]))
        if len(items) > most:
            self.say(f"and {len(items) - most:,} more", "dim")

    def links(self, links: Sequence[Link]) -> None:
        groups: dict[tuple[str, str], list[Link]] = {}
        for link in links:
            groups.setdefault((link.kind, link.page), []).append(link)
        rows = []
        for (kind, page), group in groups.items():
            requests = [f"POST {link.url} {link.body}" if link.body else link.url for link in group]
            more = [f"and {len(group) - _LINKS_OF_A_KIND:,} more"] * (len(group) > _LINKS_OF_A_KIND)
            rows.append(map(self._text, (kind, page, "\n".join(requests[:_LINKS_OF_A_KIND] + more))))
        if rows:
            self._table(["link", "page", "url"], rows)

    def preview(self, preview: Preview) -> None:
        self.items(preview.items, 20)
        self.links(preview.links)
        rows = []
        for part in preview.parts:
            steps = [(step, n > 0 and step is one.steps[0]) for n, one in enumerate(part.traces) for step in one.steps]
            for index, (step, is_alternative) in enumerate(steps):
                head = ("", "") if index else (part.name, part.summary)
                stage = self._text("or " * is_alternative + step.stage)
                rows.append([self._text(head[0], "bold"), stage, self._outcome(step), self._text(head[1])])
        if rows:
            has_counts = any(part.summary for part in preview.parts)
            self._table(["", "stage", "gives", "in all"][: 3 + has_counts], (row[: 3 + has_counts] for row in rows))
        self.notes(preview.notes)

    def _outcome(self, step: Step) -> Text:
        if step.loss:
            return self._text(step.loss, "red")
        return self._text(shown(step.values[0]) + f" and {len(step.values) - 1} more" * (len(step.values) > 1))

    def notes(self, notes: Sequence[str]) -> None:
        if notes:
            self.say()
        for note in notes:
            self.say(note, "yellow")

    def checks(self, checks: Sequence[Check]) -> None:
        rows = (
            [self._text(one.name), self._text(one.state, _STATE_STYLES[one.state]), self._text(one.evidence)]
            for one in checks
        )
        self._table(["part", "state", "evidence"], rows)

    def diff(self, diff: str) -> None:
        self.say()
        for line in diff.splitlines():
            self.say(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], ""))
