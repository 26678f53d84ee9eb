"""One page of a long listing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeVar
from urllib.parse import urlencode

from crawler.console.rendering import Visit

T = TypeVar("T")


@dataclass(frozen=True)
class Paging:
    number: int
    size: int
    total: int
    query: dict[str, str]

    @classmethod
    def of(cls, visit: Visit, total: int, size: int) -> Self:
        query = {name: text for name, text in visit.request.query_params.items() if text and name != "notice"}
        return cls(min(visit.number("p", 1, least=1), max(1, -(-total // size))), size, total, query)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return min(self.start + self.size, self.total)

    @property
    def last(self) -> int:
        return max(1, -(-self.total // self.size))

    def slice(self, everything: Sequence[T]) -> Sequence[T]:
        return everything[self.start : self.end]

    def link(self, **changed: object) -> str:
        """This listing with other parameters, from its first page unless `p` says otherwise."""
        query = {**self.query, "p": "", **changed}
        return "?" + urlencode({name: value for name, value in query.items() if value})
