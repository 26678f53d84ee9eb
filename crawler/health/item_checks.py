"""Tells a stand-in by the one item that it gives: it keeps nothing of its own, and shows two signs of being another."""

import re
from dataclasses import dataclass
from typing import Any

from propcache.api import cached_property

from crawler.changes.compare import differs
from crawler.changes.page_facts import PageFacts
from crawler.errors import PageError
from crawler.health.columns import shared_words
from crawler.health.layout import Layout, features_of
from crawler.health.profile import TIME_TO_BELIEVE
from crawler.health.signs import Signs
from crawler.health.wording import Notice, notice_in
from crawler.items import Item, StoredItem, Values, digest, is_empty
from crawler.queue.results import TaskResult
from crawler.runs.records import Run
from crawler.snapshots.reading import KeptBodies
from crawler.store import Store

_TELLING_WORD = re.compile(r"[^\W\d_]{4,}|\d{2,}")
_LONG_TEXT = 200
_REMEMBERED_STAND_INS = 20
_UNLIKE = "it is unlike the other pages of its type"
_REPLACED = "nothing on it is as it was"


@dataclass
class _Reading:
    item: Item
    stored: StoredItem | None
    requested_url: str
    signs: Signs
    facts: PageFacts

    @cached_property
    def _old(self) -> Values:
        return self.stored.values if self.stored else {}

    @cached_property
    def _fields(self) -> list[str]:
        """Those that say which page this is."""
        names = self.facts.content_of(self.item.values) if self.signs.varied is None else self.signs.varied
        return list(filter(self._tells, names))

    @cached_property
    def _new_texts(self) -> list[str]:
        texts = ((name, self.item.values[name]) for name in self._fields)
        return [text for name, text in texts if isinstance(text, str) and differs(self._old.get(name), text)]

    def _tells(self, name: str) -> bool:
        """A value taken from the URL is the same on any page at that URL."""
        value = self.item.values.get(name)
        return not (is_empty(value) or isinstance(value, bool) or str(value) in self.item.url)

    def _keeps_its_own(self) -> bool:
        """Whether it still has something that no stand-in would know."""
        new = self.item.values
        together = self.signs.varied_together
        if together and all(self._tells(name) and new[name] == self._old.get(name) for name in together):
            return True
        return any(_is_recognisable(self._old.get(name), new[name]) for name in self._fields)

    def _fits_its_link(self) -> bool:
        """Whether its text shares a word with its URL's last part, or with the row that led to it."""
        values = self.item.values
        carried = [values[name] for name in self.facts.carried if isinstance(values.get(name), str)]
        link = " ".join([self.requested_url.rstrip("/").rpartition("/")[2], *carried])
        return not _words(link).isdisjoint(_words(" ".join(self._new_texts)))

    def suspicions(self) -> list[str]:
        """Each sign that it is another page. One that is enough by itself is there twice."""
        signs = self.signs
        if self._keeps_its_own():
            return []
        if signs.detour and (self.stored or not signs.is_one_of_a_kind):
            return 2 * [f"it redirects to {signs.detour}"]
        return self._of_known_page() if self.stored else self._of_new_page()

    def _of_known_page(self) -> list[str]:
        signs = self.signs
        # On a site's one page, such as a status page, a notice or another text may be the news.
        said = [text for text in self._new_texts if len(text) < _LONG_TEXT and notice_in(text) is Notice.ERROR]
        notice = signs.heading if signs.notice else next(iter(said), "")
        if not (self._new_texts or notice):
            return []
        lost = [name for name in signs.lost if not is_empty(self._old.get(name))]
        is_replaced = self._new_texts and (signs.varied or signs.is_unlike)
        found = {
            f'it says "{notice}"': notice,
            f"it lacks '{next(iter(lost), '')}', which such pages always had": lost,
            f"it now redirects to {signs.new_redirect}": signs.new_redirect,
            _UNLIKE: signs.is_odd or signs.is_unlike,
            _REPLACED: is_replaced and (lost or notice or not self._fits_its_link()),
        }
        return [reason for reason, is_so in found.items() if is_so]

    def _of_new_page(self) -> list[str]:
        signs = self.signs
        has_history = signs.varied is not None
        is_whole = has_history and len(self.facts.content) > 1 and not (signs.lost or signs.is_unlike)
        if is_whole or self._fits_its_link():
            return []
        found = {
            f'it says "{signs.heading}"': signs.notice is Notice.ERROR or (signs.notice and has_history),
            f"it lacks '{next(iter(signs.lost), '')}', which such pages always had": signs.lost,
            _UNLIKE: signs.is_odd or signs.is_unlike or signs.is_bare,
            "it has no more than a heading": len(signs.lost) >= max(3, len(self.facts.content) - 1),
        }
        reasons = [reason for reason, is_so in found.items() if is_so]
        return reasons[:1] if signs.is_one_of_a_kind else reasons


def doubt_of(store: Store, run: Run, facts: PageFacts, result: TaskResult, stored: StoredItem | None, now: int) -> str:
    """Why a page that is one item is a stand-in, or nothing. With only one sign it is noted as a lookalike."""
    signs = result.signs
    item = result.items[0]
    assert signs
    if not (signs.may_be_doubted or (stored and stored.values != item.values)):
        return ""
    reasons = _Reading(item, stored, result.task.url, signs, facts).suspicions()
    is_only_unlike = reasons == [_UNLIKE, _REPLACED]
    if is_only_unlike and (_is_built_as_before(store, run.site, result, stored) or _has_lasted(result, signs, now)):
        return ""
    mark = fingerprint(facts, item.values, item.url) if reasons else ""
    if len(reasons) < 2:
        if signs.last_read:
            signs.last_read.lookalike = mark
        return ""
    if mark and mark not in run.stand_ins and len(run.stand_ins) < _REMEMBERED_STAND_INS:
        run.stand_ins.append(mark)
    return ", and ".join(dict.fromkeys(reasons[:2]))


def fingerprint(facts: PageFacts, values: Values, url: str) -> str:
    """Of a page's texts, without those that come from its URL. Empty if it has none."""
    own = (values[name] for name in facts.content_of(values))
    texts = sorted(value for value in own if isinstance(value, str) and value not in url)
    return digest(texts) if texts else ""


def _is_built_as_before(store: Store, site: str, result: TaskResult, stored: StoredItem | None) -> bool:
    """A page such as the deal of the day has a layout of its own, and other values every day."""
    before = store.get_pages(site, [stored.kept_page]).get(stored.kept_page) if stored else None
    if not (result.kept and before):
        return False
    try:
        features = features_of(KeptBodies(store, site).read(before))
    except PageError:  # pruned meanwhile
        return False
    return bool(features) and not Layout(shares=dict.fromkeys(features, 1.0)).is_odd(result.kept.body)


def _has_lasted(result: TaskResult, signs: Signs, now: int) -> bool:
    """A small difference leaves it the same kind of page, so time vouches for it. The task notes how long."""
    last = result.task.last_read
    if signs.is_unlike or last is None:
        return False
    last.odd_since = last.odd_since or now
    return now - last.odd_since >= TIME_TO_BELIEVE


def _is_recognisable(old: Any, new: Any) -> bool:
    if not (isinstance(old, str) and isinstance(new, str) and len(old) >= 4):
        return not differs(old, new)
    if old in new:  # as in "Oak desk (sold out)"
        return True
    return len(old) >= _LONG_TEXT and shared_words(old, new) >= 0.5


def _words(text: str) -> set[str]:
    return set(_TELLING_WORD.findall(text.lower()))
