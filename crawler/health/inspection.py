"""One page beside the norm for its type. Each view of it is made only when a check asks for it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from propcache.api import cached_property

from crawler import link_noise
from crawler.changes.page_facts import PageFacts
from crawler.documents.formats import HTML, JSON, XML, is_html
from crawler.documents.page import Page
from crawler.health import layout
from crawler.health.layout import Layout
from crawler.health.wording import Notice, headings_of, main_heading_of, notice_in, title_of
from crawler.items import digest
from crawler.queue import paging
from crawler.tasks import Kind, PageResult, Task

_DIGITS = re.compile(r"\d+")
_IS_HOME = re.compile(r"/?(?:[a-z]{2}(?:[-_][a-z]{2})?(?:/|$))?(?:(?:index|default|home)(?:\.\w+)?/?)?", re.I).fullmatch
_TWO_LETTERS = re.compile(r"/([a-z]{2})/?", re.I).fullmatch
_NAMES_A_STAND_IN = re.compile(
    r"(?:^|[/._-])(?:log-?[io]n|sign[-_]?in|consent|captcha|maintenance|blocked|error|404|not-?found)(?:\.\w+)?/?$",
    re.I,
).search
_SMALL_PAGE = 20_000
_SHORT_TEXT = 300
_FULL_TEXT = 3000


@dataclass
class Inspection:
    page: Page
    task: Task
    requested_url: str
    result: PageResult
    facts: PageFacts
    layout: Layout
    has_norm: bool
    """Whether the layout comes from earlier runs. In a first run it is only a guess from the first page."""
    always_filled: Sequence[str]
    captions: Collection[str] = ()
    """Of the list pages of its type that this worker has read."""

    def __post_init__(self) -> None:
        result, last = self.result, self.task.last_read
        self.is_ending = paging.is_past_end(self.task, result.signature) and not (result.items and not result.signature)
        self.has_content = result.matched and not result.counts.get("empty") and not self.is_ending
        self.had_content = bool(last and last.has_content)
        self.is_one_item = self.has_content and len(result.items) == 1 and not self.facts.has_rows
        is_redirected = self.page.url != self.requested_url
        self.redirect = link_noise.stable(self.page.url) if is_redirected else ""
        self.is_newly_redirected = is_redirected and self.had_content and not (last and last.redirect)
        self.lost = self._unfilled(self.always_filled)
        self.missing, self.landmarks = self.layout.missing_from(self.page.body)
        self.is_unlike = self.missing >= max(2, 0.4 * self.landmarks) and self.foreign_share > 0

    @cached_property
    def features(self) -> list[str]:
        return layout.features_of(self.page.body) if self.page.format in (HTML, XML, JSON) else []

    @cached_property
    def foreign_share(self) -> float:
        return self.layout.foreign_share(self.features)

    @property
    def is_odd(self) -> bool:
        return self.has_norm and layout.differs_a_little(self.missing, self.landmarks, lambda: self.foreign_share)

    @cached_property
    def is_sparse(self) -> bool:
        """Whether at least half of its fields are empty."""
        return 0 < len(self.facts.content) <= 2 * len(self._unfilled(self.facts.content))

    @property
    def gives_cause(self) -> bool:
        """Whether the dearer checks are worth their time."""
        return bool(not self.has_content or self.lost or self.is_unlike or self.redirect)

    @property
    def is_html(self) -> bool:
        return is_html(self.page.body)

    @cached_property
    def title(self) -> str:
        return title_of(self.page.body)

    @cached_property
    def caption(self) -> str:
        """A digest of its title and first heading without their digits, which the pages of one list share."""
        if self.is_blank:
            return "blank"
        words = _DIGITS.sub("", self.title + main_heading_of(self.page.body))
        return digest(words) if words else ""

    @property
    def is_usual_ending(self) -> bool:
        """A caption outlasts a redesign, and banners that differ from page to page."""
        is_named = self.caption in self.captions or self.caption in self.layout.ending_captions
        return is_named or (not self.is_blank and self.layout.is_known_ending(self.features))

    @property
    def is_blank(self) -> bool:
        """It has no features, just as `[]` has none, and yet is another answer."""
        return not self.page.body or self.page.body.isspace()

    @cached_property
    def notice(self) -> tuple[Notice | None, str]:
        """The first heading that reads as a notice. Most pages need only their title looked at."""
        texts = [self.title]
        if self.gives_cause or not self.title:
            texts += headings_of(self.page.body)
        if not self.has_content and self.text_is_short:
            texts.append(self.page.text)
        return next(((notice, text) for text in texts if (notice := notice_in(text))), (None, ""))

    @cached_property
    def text_is_short(self) -> bool:
        return len(self.page.body) < _SMALL_PAGE and self.is_html and len(self.page.text) < _SHORT_TEXT

    @property
    def is_rebuilt(self) -> bool:
        """Whether it is unlike its type and yet a full page, as after a redesign. Its notices are banners."""
        return self.has_norm and self.is_unlike and self.is_html and len(self.page.text) > _FULL_TEXT

    @property
    def says_no_results(self) -> bool:
        return notice_in(self.page.text[:20_000]) is Notice.NO_RESULTS if self.is_html else False

    @property
    def has_become_empty(self) -> bool:
        """Whether it is the list's own page, without rows, and has begun to say that there are none."""
        if self.result.matched or self.is_ending or not (self.facts.has_rows and self.has_norm):
            return False
        is_as_before = self.foreign_share < layout.ODD_SHARE and len(self.page.body) < self.layout.size
        return is_as_before and not self.layout.says_no_results and self.says_no_results

    @property
    def detour(self) -> str:
        """The home, login or error page that it was sent to, unless it always is, as a start URL may be."""
        last = self.task.last_read
        if not self.redirect or (last.redirect if last else self.task.kind == Kind.START):
            return ""
        is_a_detour = _is_a_detour(self.redirect) and not _is_a_detour(self.requested_url)
        return self.redirect if is_a_detour and not self._has_a_short_name() else ""

    def _has_a_short_name(self) -> bool:
        """`/de` is a home page if that is its language or country, or the requested page was below it. `/tv` is not."""
        if not (name := _TWO_LETTERS(urlsplit(self.redirect).path)):
            return False
        is_above = urlsplit(self.requested_url).path.startswith(f"/{name[1]}/")
        return not (is_above or name[1].lower() in (self.page.language or "").lower().split("-"))

    def _unfilled(self, names: Sequence[str]) -> tuple[str, ...]:
        counts, page = self.result.counts, self.task.page
        rows = counts.get(f"rows/{page}", 0)
        return tuple(name for name in names if counts.get(f"unfilled/{page}/{name}", 0) >= rows) if rows else ()


def _is_a_detour(url: str) -> bool:
    parts = urlsplit(url)
    return bool((_IS_HOME(parts.path) and not parts.query) or _NAMES_A_STAND_IN(parts.path))
