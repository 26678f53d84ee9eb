"""What a run has to tell its user. Programs go by a finding's code, and never by its words."""

from enum import Enum, StrEnum
from typing import Self

import msgspec

from crawler.items import Record, Values, iso_time


class Cause(Enum):
    """What a finding points to, and so what may help."""

    OUTAGE = "outage"
    """The site is down, blocks us or shows a maintenance page. Asking again later may help."""
    REDESIGN = "redesign"
    """The pages have changed under the selectors. `repair` may help."""
    DATA = "data"
    """The site itself says something unusual."""
    SETUP = "setup"
    """The site file, the spider or the machine needs its owner."""


_RETRY = "the next run asks again"
_REPAIR = "try: scrapy repair {site}"
_ACCEPT = "if that is right: scrapy status {site} --accept"
_REPAIR_OR_ACCEPT = f"{_REPAIR}, or {_ACCEPT}"


class Code(StrEnum):
    """Every kind of finding, with its cause, its meaning and its usual next step."""

    cause: Cause
    description: str
    next_step: str

    def __new__(cls, value: str, cause: Cause, description: str, next_step: str = "") -> Self:
        code = str.__new__(cls, value)
        code._value_ = value
        code.cause = cause
        code.description = description
        code.next_step = next_step
        return code

    RUN_FAILED = "run_failed", Cause.SETUP, "The run could not go on, as when the login or the store failed."
    LIMIT = "limit", Cause.SETUP, "The run passed one of its `limits`.", "it can be resumed: scrapy crawl {site}"
    START_INVALID = "start_invalid", Cause.SETUP, "A line of the start file is no URL, or no start page is left."
    UNREACHABLE = "unreachable", Cause.OUTAGE, "The login is down, or every proxy is dead or blocked.", _RETRY
    LIST_FAILED = "list_failed", Cause.OUTAGE, "A start page or a page of a list failed or was doubted.", _RETRY
    LIST_NOT_FOUND = (
        "list_not_found",
        Cause.SETUP,
        "A start page or a page of a list was not found, or refused the request.",
        "check its URL and the login",
    )
    PAGES_FAILED = "pages_failed", Cause.OUTAGE, "Over a tenth of the pages failed.", _RETRY
    PAGES_DOUBTED = (
        "pages_doubted",
        Cause.OUTAGE,
        "Pages answered 200 but seem to be maintenance, block or error pages.",
        f"{_RETRY}; {_ACCEPT}",
    )
    USER_AGENT_REFUSED = (
        "user_agent_refused",
        Cause.SETUP,
        "The site answers 403 to the default user agent.",
        "try -a http.user_agent=browser, or http.proxies",
    )
    LIST_UNMATCHED = (
        "list_unmatched",
        Cause.REDESIGN,
        "A start page or a list gives no rows or links.",
        f"{_REPAIR}, or set `empty` if the list may be empty",
    )
    PAGES_UNMATCHED = "pages_unmatched", Cause.REDESIGN, "Over a tenth of the pages matched nothing.", _REPAIR
    PAGES_CHANGED = (
        "pages_changed",
        Cause.REDESIGN,
        "Pages are built anew, and keep none of their values.",
        _REPAIR_OR_ACCEPT,
    )
    PAGER_LOST = "pager_lost", Cause.REDESIGN, "`next` finds nothing, though the list goes on.", _REPAIR_OR_ACCEPT
    FIELD_EMPTIED = "field_emptied", Cause.REDESIGN, "A field is empty where it was filled.", _REPAIR_OR_ACCEPT
    FIELD_MOVED = "field_moved", Cause.REDESIGN, "A selector reads another place than it did.", _REPAIR_OR_ACCEPT
    KEYS_CHANGED = "keys_changed", Cause.REDESIGN, "The same items have come back under other keys.", _REPAIR_OR_ACCEPT
    UNUSUAL_VALUES = (
        "unusual_values",
        Cause.DATA,
        "A field's values are unlike its history, in their old place.",
        _ACCEPT,
    )
    LIST_SHRANK = "list_shrank", Cause.DATA, "More items are missing than the site's history makes likely.", _ACCEPT
    DEAD_LINKS = "dead_links", Cause.DATA, "Most detail pages have begun to answer 404 or 410.", _ACCEPT
    BELIEVED = (
        "believed",
        Cause.DATA,
        "The site has stood by what was held for three days, so it is now stored.",
        "if that is wrong: scrapy undo {site}",
    )
    UNREADABLE_VALUES = (
        "unreadable_values",
        Cause.REDESIGN,
        "Values would not convert to their type.",
        _REPAIR_OR_ACCEPT,
    )
    REQUIRED_MISSING = "required_missing", Cause.DATA, "Rows lack a required field, and were not stored."
    DUPLICATE_KEYS = (
        "duplicate_keys",
        Cause.SETUP,
        "Rows were lost to another, differing row with the same key.",
        "set 'key' to the fields that tell them apart",
    )
    LIST_UNFINISHED = (
        "list_unfinished",
        Cause.SETUP,
        "A list's last page says that there is more, and `next` does not lead to it.",
        "mend `next`, split a capped search with `each`, or set `next: {{max: N}}` if the first pages are enough",
    )
    ONE_PAGE = (
        "one_page",
        Cause.SETUP,
        "In a site's first run, `next: auto` found no list with a second page.",
        "if there is one, give `next` a selector or a `param`",
    )
    NO_ITEMS = (
        "no_items",
        Cause.SETUP,
        "Rows were found, and none of them became an item.",
        "give `detail` a page type of its own",
    )
    EXPECT_ITEMS = "expect_items", Cause.DATA, "The number of items is outside `expect.items`.", _ACCEPT
    EXPECT_GONE = "expect_gone", Cause.DATA, "More items are missing than `expect.gone` allows.", _ACCEPT
    EXPECT_VALUES = "expect_values", Cause.DATA, "Items fail a test of `expect.values`, and are held.", _ACCEPT
    CHECK_FAILED = "check_failed", Cause.SETUP, "A function of `CRAWLER_CHECKS` raised."
    HOOK_FAILED = "hook_failed", Cause.SETUP, "A `call` hook raised, so rows were not stored."
    WHERE_UNDECIDED = "where_undecided", Cause.SETUP, "`where` was neither true nor false, so rows were dropped."
    UNTIL_UNDECIDED = "until_undecided", Cause.SETUP, "`until` was neither true nor false."
    VALUE_TOO_LARGE = "value_too_large", Cause.SETUP, "A value is too large for the store, and so null."

    def finding(
        self, site: str, message: str, *, alarm: bool = True, page: str | None = None, field: str | None = None
    ) -> "Finding":
        """A finding of this kind, with the usual next step."""
        return Finding(self.value, alarm, message, self.next_step.format(site=site), page, field)


_CAUSES = {code.value: code.cause for code in Code}


class Meanwhile(StrEnum):
    """How a finding's message ends while it holds something back."""

    VALUES_KEPT = "stored values are kept"
    NOTHING_GONE = "nothing is marked gone yet"


class Finding(Record):
    """One cause for concern."""

    code: str
    """A `Code`, or the code of a user's own check."""
    alarm: bool
    """Whether it degrades the run. If not, it is a remark."""
    message: str
    next_step: str = ""
    page: str | None = None
    """The page type."""
    field: str | None = None
    since: int | None = None
    """When the first of an unbroken series of runs found it."""
    until: int | None = None
    """When what it holds will be believed. None if time does not end it."""
    size: float = 1
    """How much is wrong, as a share or a count. An accepted finding is an alarm again once this has grown."""

    @property
    def subject(self) -> str:
        """The same for the same finding in another run."""
        return f"{self.code}/{self.page or ''}/{self.field or ''}"

    def ending_at(self, until: int | None, site: str) -> "Finding":
        """For one that holds something back. If time ends that, nothing need be done."""
        step = f"it is believed after three days, or now with: scrapy status {site} --accept"
        return self.replace(until=until, next_step=step) if until else self

    def settled(self) -> "Finding":
        """As a remark on the past: it holds nothing back, and asks for nothing."""
        cause, _, ending = self.message.rpartition("; ")
        message = cause if ending in list(Meanwhile) else self.message
        return self.replace(alarm=False, message=message, next_step="", until=None)

    @property
    def cause(self) -> Cause:
        return _CAUSES.get(self.code, Cause.DATA)

    @property
    def text(self) -> str:
        return f"{self.message}; {self.next_step}" if self.next_step else self.message

    def as_json(self) -> Values:
        shown = {name: value for name, value in msgspec.structs.asdict(self).items() if name != "size"}
        return shown | {"since": iso_time(self.since), "until": iso_time(self.until)}


def by_cause(findings: list[Finding]) -> list[Finding]:
    """As the user is told them. Where a field has moved, the other alarms about its pages' fields are part of that."""
    told = findings
    for page in dict.fromkeys(one.page for one in findings if one.alarm and one.code == Code.FIELD_MOVED):
        parts = [one for one in told if one.alarm and one.page == page and one.field and one.code != Code.EXPECT_VALUES]
        first = next(one for one in parts if one.code == Code.FIELD_MOVED)
        others = dict.fromkeys(f"'{one.field}'" for one in parts if one.field != first.field)
        whole = first
        if others:
            message = f"{first.settled().message}; this also affects {', '.join(others)}; {Meanwhile.VALUES_KEPT}"
            whole = first.replace(message=message, field=None)
        told = [whole if one is first else one for one in told if one is first or one not in parts]
    return told
