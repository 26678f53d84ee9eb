"""Runs all of a page type's selectors in one frostwork pass over the page, with no tree.

This is the one file that uses frostwork's compiled plans, which it does not export.
"""

from functools import cache

from frostwork._frostwork import Plan, audit_schema, selector_terminals

Query = tuple[str, str]
"""A selector and its syntax, `css` or `xpath`."""
Group = tuple[Query, tuple[Query, ...]]
"""A selector for rows, and the selectors to run inside each."""
Found = dict[Query | Group, list]  # type: ignore[type-arg]


def _schema(wanted: list[Query | Group]) -> tuple[list[Query], list[tuple[Query, list[tuple[str, Query]]]]]:
    queries: list[Query] = []
    groups = []
    for outer, inner in wanted:
        if isinstance(outer, str) and isinstance(inner, str):
            queries.append((outer, inner))
        elif isinstance(outer, tuple) and isinstance(inner, tuple):
            groups.append((outer, [(str(index), query) for index, query in enumerate(inner)]))
    return queries, groups


def _fits(wanted: list[Query | Group]) -> bool:
    queries, groups, (members, max_members, siblings, max_siblings) = audit_schema(*_schema(wanted))
    verdicts = [*queries, *(verdict for outer, inner in groups for verdict in (outer, *inner))]
    return all(supported for supported, _ in verdicts) and members <= max_members and siblings <= max_siblings


@cache
def supports(wanted: Query | Group) -> bool:
    return _fits([wanted])


def gives_markup(query: Query) -> bool:
    """Whether its matches are the source of whole elements, rather than text or attributes."""
    return selector_terminals([query]) == ["outer"]


class _Pass:
    def __init__(self, wanted: list[Query | Group]) -> None:
        self.wanted = sorted(wanted, key=lambda entry: isinstance(entry[0], tuple))
        self._plan = Plan(*_schema(self.wanted))

    def run(self, html: bytes) -> Found:
        columns, groups = self._plan.extract_grouped(html, "utf-8")
        return dict(zip(self.wanted, [*columns, *groups], strict=True))


class Scanner:
    """Remembers what was asked of one page, so that the next page answers it all at once."""

    def __init__(self) -> None:
        self._passes: dict[Query | Group, _Pass] = {}
        self._newest = _Pass([])
        self.with_text: Scanner | None = None
        """Where pages' whole text is read, the scanner for that. See `Page.values`."""

    def expect(self, wanted: Query | Group) -> None:
        if wanted not in self._passes:
            together = [*self._newest.wanted, wanted]
            self._newest = _Pass(together if _fits(together) else [wanted])
            self._passes.update(dict.fromkeys(self._newest.wanted, self._newest))

    def scan(self, html: bytes, wanted: Query | Group) -> Found:
        """The matches of `wanted`, and of all else that shares its pass."""
        self.expect(wanted)
        return self._passes[wanted].run(html)


def compile_css(*selectors: str) -> Plan:
    return Plan([(selector, "css") for selector in selectors], [])
