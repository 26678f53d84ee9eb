"""One self-contained HTML page on all sites."""

from collections.abc import Mapping
from typing import Any

from crawler.config.catalog import Catalog
from crawler.report.templates import environment, stylesheet
from crawler.report.views import site_view
from crawler.runs.known_sites import known_sites
from crawler.runs.status import all_statuses, worst_first
from crawler.store import Store


def render_report(store: Store, catalog: Catalog, spiders: Mapping[str, Any] | None = None) -> str:
    statuses = worst_first(all_statuses(store, known_sites(store, catalog, spiders)))
    views = [site_view(store, status) for status in statuses]
    return environment().get_template("report.jinja").render(style=stylesheet(), now=store.now(), views=views)
