"""How a page is built, as the tags, classes and JSON keys in its source. No tree is needed to compare them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from statistics import median_low, mode

import msgspec
from propcache.api import cached_property

from crawler.items import Record, digest

_TAG = re.compile(rb"<[a-zA-Z][a-zA-Z0-9]{0,15}")
_CLASS = re.compile(rb"class=[\"']?[a-zA-Z_][a-zA-Z_-]{0,40}")
_KEY = re.compile(rb'"[a-zA-Z_][a-zA-Z_-]{0,40}":')
_BLOCK_TAG = re.compile(rb"<(/?(?:table|[uod]l|div|main|section|article))[\s>]")
_CODE = re.compile(rb"<script.*?(?:</script|\Z)|<!--.*?(?:-->|\Z)", re.S)
_HEADING_CELL = re.compile(rb"<th[\s>].{0,1000}?</th>", re.S | re.I)
_HEADING_ROW = re.compile(rb"(?:<th[\s>](?:(?!</th>).){0,1000}</th>\s*){2,}", re.S | re.I)
_MARKUP_OR_NUMBER = re.compile(rb"<[^<>]*>|[\d\s]+")
ODD_SHARE = 0.15
"""Of a page's features. With so many that its type never had, it differs a little."""
_READ_BYTES = 300_000
_MOST_FEATURES = 500
_MOST_LANDMARKS = 24
_MOST_ENDINGS = 5
_MOST_CAPTIONS = 30
_IN_EVERY_PAGE = frozenset(("<html", "<head", "<body"))


def is_json(body: bytes) -> bool:
    return body[:200].lstrip()[:1] in (b"{", b"[")


def is_closed(body: bytes) -> bool:
    return body.rfind(b"</html") >= 0 or body.rfind(b"</body") >= 0


def has_open_block(body: bytes) -> bool:
    """Whether it lacks an end tag that HTML requires."""
    tags = Counter(_BLOCK_TAG.findall(_CODE.sub(b"", body.lower())))
    return any(count > tags[b"/" + name] for name, count in tags.items() if not name.startswith(b"/"))


def features_of(body: bytes) -> list[str]:
    """In the order of the source."""
    body = body[:_READ_BYTES]
    found = _KEY.findall(body) if is_json(body) else _TAG.findall(body) + _CLASS.findall(body)
    features = (feature.decode() for feature in dict.fromkeys(found))
    return [feature for feature in features if feature not in _IN_EVERY_PAGE][:_MOST_FEATURES]


def columns_of(body: bytes) -> list[str]:
    """A digest of each heading of its first table that has a row of them."""
    row = _HEADING_ROW.search(body, 0, _READ_BYTES)
    cells = _HEADING_CELL.findall(row[0]) if row else []
    return [digest(_MARKUP_OR_NUMBER.sub(b"", cell).decode(errors="replace")) for cell in cells]


def differs_a_little(missing: int, landmarks: int, foreign_share: Callable[[], float]) -> bool:
    """From `Layout.missing_from`, or else from `Layout.foreign_share`, which is dearer."""
    return missing > 0.1 * landmarks or foreign_share() >= ODD_SHARE


class PageSample(Record):
    page: str
    task: str
    host: str
    features: list[str] = msgspec.field(default_factory=list)
    is_ending: bool = False
    """Whether it is a page with no new rows that ends a list."""
    title: str = ""
    """For an ending, its caption."""
    is_closed: bool = False
    size: int = 0
    columns: list[str] = msgspec.field(default_factory=list)
    says_no_results: bool = False


class Layout(Record, dict=True, gc=True):
    """What the pages of one type are built of."""

    host: str = ""
    """Where the samples are from. One page type may read several sites, which are not built alike."""
    shares: dict[str, float] = msgspec.field(default_factory=dict)
    """For each feature, the share of sampled pages that had it, with older runs weighing less."""
    endings: list[list[str]] = msgspec.field(default_factory=list)
    """The features of pages with no rows that ended a list."""
    ending_captions: list[str] = msgspec.field(default_factory=list)
    """See `Inspection.caption`."""
    is_closed: bool = False
    """Whether the pages that were last sampled all had an end tag."""
    size: int = 0
    """Their usual length in bytes."""
    columns: list[str] = msgspec.field(default_factory=list)
    """See `columns_of`. Empty unless the pages that were last sampled all had the same."""
    says_no_results: bool = False
    """Whether they have such words even beside rows, as in a hidden template."""

    @cached_property
    def _landmarks(self) -> list[bytes]:
        usual = [feature.encode() for feature, share in self.shares.items() if share >= 0.9]
        classes = [feature for feature in usual if not feature.startswith(b"<")]
        usual = classes if len(classes) >= _MOST_LANDMARKS // 2 else usual
        return usual[:: -(-len(usual) // _MOST_LANDMARKS) or 1]

    def missing_from(self, body: bytes) -> tuple[int, int]:
        """How many of the usual features a page lacks, and of how many. They are in order, so it takes one pass."""
        missing = position = 0
        for landmark in self._landmarks:
            if (found := body.find(landmark, position)) >= 0:
                position = found
            elif body.find(landmark, 0, position + len(landmark)) < 0:
                missing += 1
        return missing, len(self._landmarks)

    def foreign_share(self, features: Collection[str]) -> float:
        return sum(feature not in self.shares for feature in features) / max(1, len(features))

    def is_odd(self, body: bytes) -> bool:
        return differs_a_little(*self.missing_from(body), lambda: self.foreign_share(features_of(body)))

    def has_other_columns(self, body: bytes) -> bool:
        """One that is added at the end moves no other."""
        columns = columns_of(body) if self.columns else []
        return bool(columns) and columns[: len(self.columns)] != self.columns

    def is_known_ending(self, features: Collection[str]) -> bool:
        """A few features may differ, as a banner's do."""
        return any(len(set(features) ^ set(ending)) <= len(ending) // 20 for ending in self.endings)

    def learn(self, samples: Sequence[PageSample]) -> None:
        host = mode(sample.host for sample in samples)
        if pages := [sample for sample in samples if sample.host == host and not sample.is_ending]:
            self._learn_pages(host, pages)
        for ending in (sample for sample in samples if sample.is_ending):
            if ending.title and ending.title not in self.ending_captions:
                self.ending_captions = [*self.ending_captions, ending.title][-_MOST_CAPTIONS:]
            if not self.is_known_ending(ending.features):
                self.endings = [*self.endings, ending.features][-_MOST_ENDINGS:]

    def _learn_pages(self, host: str, pages: Sequence[PageSample]) -> None:
        counts = Counter(feature for page in pages for feature in page.features)
        usual = [feature for feature, share in self.shares.items() if share >= 0.9]
        is_redesigned = host != self.host or 2 * sum(feature in counts for feature in usual) <= len(usual)
        past = {} if is_redesigned else self.shares
        weight = 1 if is_redesigned else 0.5
        shares = {
            feature: round(counts[feature] / len(pages) * weight + past.get(feature, 0) * (1 - weight), 2)
            for feature in (*counts, *past)
        }
        self.host = host
        self.shares = dict([pair for pair in shares.items() if pair[1] > 0.02][: 2 * _MOST_FEATURES])
        self.is_closed = all(page.is_closed for page in pages)
        self.says_no_results = any(page.says_no_results for page in pages)
        self.size = median_low(page.size for page in pages)
        self.columns = pages[0].columns if all(page.columns == pages[0].columns for page in pages) else []
