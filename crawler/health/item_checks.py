"""Checks that tell a stand-in by the one item that it gives, beside the stored one. Each gives its reason, or None."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from propcache.api import cached_property

from crawler.changes.compare import differs
from crawler.changes.page_facts import PageFacts
from crawler.health.signs import Signs
from crawler.health.wording import Notice, notice_in
from crawler.items import Item, StoredItem, digest, is_empty

UNLIKE = "it is unlike the other pages of its type, and its text is another"
_TELLING_WORD = re.compile(r"[^\W\d_]{4,}|\d{2,}")


@dataclass
class Reading:
    item: Item
    stored: StoredItem | None
    requested_url: str
    signs: Signs
    facts: PageFacts

    @cached_property
    def fields(self) -> list[str]:
        """Those that say which page this is."""
        names = self.facts.content_of(self.item.values) if self.signs.varied is None else self.signs.varied
        return list(filter(self._tells, names))

    @cached_property
    def new_texts(self) -> list[str]:
        old = self.stored.values if self.stored else {}
        texts = ((name, self.item.values[name]) for name in self.fields)
        return [text for name, text in texts if isinstance(text, str) and differs(old.get(name), text)]

    def is_the_stored_page(self) -> bool:
        """Whether it still has something of its own, which no stand-in would know."""
        old, new = self.stored.values if self.stored else {}, self.item.values
        together = self.signs.varied_together
        keeps_all = bool(together) and all(self._tells(name) and new[name] == old.get(name) for name in together)
        return keeps_all or any(_is_recognisable(old.get(name), new[name]) for name in self.fields)

    def _tells(self, name: str) -> bool:
        """A value taken from the URL is the same on any page at that URL."""
        return _is_telling(value := self.item.values.get(name)) and str(value) not in self.item.url

    def fits_its_link(self) -> bool:
        """Whether its text shares a word with its URL's last part, or with the row that led to it."""
        values = self.item.values
        carried = [values[name] for name in self.facts.carried if isinstance(values.get(name), str)]
        link = " ".join([self.requested_url.rstrip("/").rpartition("/")[2], *carried])
        return not _words(link).isdisjoint(_words(" ".join(self.new_texts)))


def detour(reading: Reading) -> str | None:
    if reading.signs.detour and (reading.stored or not reading.signs.is_one_of_a_kind):
        return f"it redirects to {reading.signs.detour}"
    return None


def notice(reading: Reading) -> str | None:
    signs = reading.signs
    if reading.stored is None:
        is_stated = signs.notice is Notice.ERROR or (signs.notice and signs.varied is not None)
        is_whole = signs.varied is not None and len(reading.facts.content) > 1 and not (signs.lost or signs.is_unlike)
        is_excused = is_whole or signs.is_one_of_a_kind or reading.fits_its_link()
        return f'it says "{signs.heading}"' if is_stated and signs.is_odd and not is_excused else None
    if signs.notice and signs.is_odd and (reading.new_texts or signs.lost):
        return f'it says "{signs.heading}"'
    # On a site's one page, such as a status page, the notice may be the news.
    said = (text for text in reading.new_texts if len(text) < 200 and notice_in(text) is Notice.ERROR)
    return next((f'it says "{text}"' for text in said), None) if signs.varied else None


def lost_and_changed(reading: Reading) -> str | None:
    stored, signs = reading.stored, reading.signs
    lost = [name for name in signs.lost if stored is None or not is_empty(stored.values.get(name))]
    if not lost:
        return None
    if stored is None:
        is_hollow = len(lost) >= 3 and 2 * len(lost) > len(reading.facts.content)
        is_doubted = (signs.is_odd or is_hollow) and not signs.is_one_of_a_kind and not reading.fits_its_link()
        rest = "it is unlike the other pages of its type"
    else:
        is_doubted = bool(reading.new_texts) and (bool(signs.varied) or signs.is_odd)
        rest = "nothing else on it is as it was"
    return f"it lacks '{lost[0]}', which such pages always had, and {rest}" if is_doubted else None


def unlike_and_changed(reading: Reading) -> str | None:
    """A redesign alone changes no value, and a lone page's text may be new every day.

    Where several values of its own have all gone, it need differ only a little.
    """
    signs = reading.signs
    is_unlike = signs.is_unlike or (signs.is_odd and len(reading.fields) > 1)
    if reading.stored and is_unlike and signs.varied and reading.new_texts:
        return None if reading.fits_its_link() else UNLIKE
    return None


CHECKS = (detour, notice, lost_and_changed, unlike_and_changed)


def doubt_of(reading: Reading) -> str:
    if reading.is_the_stored_page():
        return ""
    return next(filter(None, (check(reading) for check in CHECKS)), "")


def fingerprint(values: Iterable[Any], url: str) -> str:
    """Of a page's texts, without those that come from its URL. Empty if it has none."""
    texts = sorted(value for value in values if isinstance(value, str) and value not in url)
    return digest(texts) if texts else ""


def _is_telling(value: Any) -> bool:
    return not is_empty(value) and not isinstance(value, bool)


def _is_recognisable(old: Any, new: Any) -> bool:
    if isinstance(old, str) and isinstance(new, str) and len(old) >= 4:
        return old in new or not differs(old, new)  # as in "Oak desk (sold out)"
    return not differs(old, new)


def _words(text: str) -> set[str]:
    return set(_TELLING_WORD.findall(text.lower()))
