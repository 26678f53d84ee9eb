"""What a run needs to know of a spider, in the shape of a site file."""

import secrets
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from scrapy import Spider

from crawler.config.catalog import SiteFile
from crawler.config.document import Document
from crawler.config.load import LoadedSite, with_variables
from crawler.config.site import Site
from crawler.errors import InputError
from crawler.items import Values, digest, is_empty, storable
from crawler.queue.joining import is_live
from crawler.queue.worker import Worker
from crawler.runs.plan import Plan
from crawler.runs.records import Outcome, Run, runs_of
from crawler.secrets import SiteSecrets
from crawler.store import Store

PAGE = "item"
"""The one page type."""
SPIDER = "spider"
"""The kind of record that tells `status` of a spider which it cannot import."""
_ATTRIBUTES = ("notify", "announce", "deliver", "expect", "schedule", "timezone", "limits")


def site_of_spider(spider: Spider | type[Spider]) -> Site:
    """Checks the spider's optional attributes as a site file's keys are checked."""
    given = {name: value for name in _ATTRIBUTES if (value := _attribute(spider, name))}
    if not isinstance(given.get("limits", {}), Mapping):  # the spider's own affair
        del given["limits"]
    credentials = SiteSecrets()
    given = with_variables(given, credentials, spider.name)
    # Any page of a spider may lead to others, so one that fails hides them.
    page = {"follow": "a", "key": _attribute(spider, "key")}
    try:
        site = Site.model_validate({"name": spider.name, "pages": {PAGE: page}, "keep_pages": False, **given})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        attribute = next(("key" if part == "pages" else part for part in error["loc"]), "announce")
        raise InputError(f"the spider {spider.name}: {attribute}: {error['msg']}") from None
    site._secrets = credentials
    return site


def _attribute(spider: Spider | type[Spider], name: str) -> Any:
    """A method of that name is the spider's own affair."""
    value = getattr(spider, name, None)
    return None if callable(value) or not value else value


class SpiderPlan(Plan):
    has_fixed_fields = False

    def __init__(self, site: Site, arguments: Mapping[str, Any]) -> None:
        """Runs with the same spider `arguments` are compared with each other."""
        super().__init__(site)
        self.scope_id = self.config_id = self.history_id = digest(SPIDER, storable(dict(arguments)))
        self.fields = {PAGE: []}
        self.is_complete = False
        self.always_gave_items = False
        """In its ok and accepted runs, of which there is at least one."""
        self._key = site.pages[PAGE].key

    def key_of(self, values: Values) -> str:
        parts = [values.get(name) for name in self._key]
        if all(map(is_empty, parts)):
            return digest(PAGE, {name: value for name, value in values.items() if not is_empty(value)})
        return digest(PAGE, parts)

    def join(self, store: Store, is_foreign: bool) -> Worker:
        """Always begins a run: the spider's requests are its own to keep and to share."""
        site = self.site
        runs = [run for run in runs_of(store, site.name) if run.scope_id == self.scope_id]
        if any(is_live(run, store.now()) for run in runs):
            self.config_id = secrets.token_hex(12)
        if judged := [run for run in runs if run.verdict and run.fills()]:
            self.fields = {PAGE: _expected_fields(judged[-1])}
        normal = [run for run in runs if _is_normal(run)]
        self.always_gave_items = bool(normal) and all(run.fills() for run in normal)
        record = {"site": site.name, "schedule": site.schedule, "timezone": site.timezone}
        store.put_record(SPIDER, site.name, site.name, record | {"is_foreign": is_foreign})
        loaded = LoadedSite(site, SiteFile(site.name, site.name, ""), Document({}, {}), {}, {})
        worker = Worker(store, loaded, self)
        worker.join(fresh=True)
        return worker


def _expected_fields(last: Run) -> list[str]:
    """A field that an ok or accepted run did without is expected no longer."""
    return [name.partition("/")[2] for name, (filled, _) in last.fills().items() if filled or not _is_normal(last)]


def _is_normal(run: Run) -> bool:
    return run.outcome == Outcome.OK or bool(run.accepted)
