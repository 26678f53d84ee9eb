"""What today's site file makes of saved pages."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from crawler.authoring.testing.cases import Case, Outcome
from crawler.config.load import LoadedSite
from crawler.errors import PageError
from crawler.items import Values
from crawler.loaders.reader import compile_site, stored_values
from crawler.tasks import Kind, Link, PageResult
from crawler.values import relative_dates


@dataclass
class Trial:
    """One saved page, read."""

    case: Case
    outcome: Outcome = field(default_factory=Outcome)
    found: set[str] = field(default_factory=set)
    """The keys of its page type that found something, such as `rows`, `fields.price` and `follow`."""
    missed: set[str] = field(default_factory=set)
    """The fields that some row lacks."""
    error: str = ""


class Tester:
    def __init__(self, loaded: LoadedSite) -> None:
        self.site = loaded.site
        self._readers = compile_site(loaded)

    def read(self, case: Case) -> Trial:
        name = case.source.page_type
        if name not in self._readers:
            return Trial(case, error=f"there is no page type '{name}'; change its `page_type`, or delete its two files")
        clock = relative_dates.fetched_at.set(case.source.fetched_at)
        try:
            result = self._readers[name].read(case.page(), case.task())
        except PageError as error:
            return Trial(case, error=str(error))
        finally:
            relative_dates.fetched_at.reset(clock)
        links = _links_of(result)
        found = [[item.values for item in result.items], [_described(link) for link in links]]
        # As they will be read from the file.
        trial = Trial(case, Outcome(*self.site.secrets.hide_in(json.loads(json.dumps(found)))))
        trial.found = {str(link.kind) for link in links}
        rows = result.counts[f"rows/{name}"]
        if rows or result.counts["dropped"]:
            trial.found.add("rows")
        for field_name in self.site.pages[name].fields:
            unfilled = result.counts[f"unfilled/{name}/{field_name}"]
            if unfilled < rows:
                trial.found.add(f"fields.{field_name}")
            if unfilled:
                trial.missed.add(field_name)
        return trial

    def dead_selectors(self, trials: list[Trial]) -> Iterator[str]:
        """The keys that find nothing in any saved page of their type. A last page rightly has no `next`."""
        for name, page in self.site.pages.items():
            own = [trial for trial in trials if trial.case.source.page_type == name and not trial.error]
            found = {key for trial in own for key in trial.found}
            wanted = [key for key in ("detail", "follow") if getattr(page, key)]
            if page.rows and "rows" not in found:
                wanted = ["rows"]
            else:
                needed = [key for key, ways in page.fields.items() if all(way.default is None for way in ways)]
                wanted += [f"fields.{key}" for key in needed]
            yield from (f"pages.{name}.{key}" for key in wanted if own and key not in found)


def _links_of(result: PageResult) -> list[Link]:
    plain = [Link(url, page, Kind.FOLLOW) for page, urls in result.follow.items() for url in dict.fromkeys(urls)]
    return [*result.links, *plain, *result.next[:1]]


def _described(link: Link) -> Values:
    parts = {
        "kind": link.kind,
        "page_type": link.page,
        "url": link.url,
        "body": link.body,
        "data": link.data,
        "row": link.row and stored_values(link.row.values),
    }
    return {name: value for name, value in parts.items() if value}
