"""Tells the user of a run that is not ok, and of the first ok run after it."""

import logging
import re

from scrapy.settings import BaseSettings

from crawler.config.site import Site
from crawler.errors import StoreError
from crawler.runs.records import Outcome, Run
from crawler.secrets import SECRETS
from crawler.store import Store

ALERT = "alert"

logger = logging.getLogger(__name__)


def addresses_of(site: Site, settings: BaseSettings) -> list[str]:
    for_all = re.split(r"[\s,]+(?=\w+://)", settings.get("CRAWLER_NOTIFY", "").strip())
    return list(dict.fromkeys(filter(None, [*site.notify, *for_all])))


def alert_of_run(addresses: list[str], run: Run, store: Store) -> None:
    """A delivery that fails is logged, and costs nothing else."""
    try:
        if run.outcome != Outcome.OK:
            alert(addresses, run.site, run.outcome, run.problems)
            store.put_record(ALERT, run.site, "open", {"run": run.id})
        elif store.records(ALERT, run.site) and alert(addresses, run.site, run.outcome, run.problems):
            store.delete_record(ALERT, run.site, "open")
    except StoreError as error:
        logger.warning("The alert could not be noted: %s", error)


def alert(addresses: list[str], site: str, outcome: str, problems: list[str]) -> bool:
    """Says whether any service took it."""
    if not addresses:
        return False
    state = {"ok": "is ok again", "failed": "has failed"}.get(outcome, f"is {outcome}")
    title = f"Sitewright: {site} {state}"
    body = SECRETS.hide("\n".join([f"The run of {site} {state}.", *(f"- {problem}" for problem in problems)]))
    return _deliver(addresses, title, body, outcome == Outcome.OK)


def _deliver(addresses: list[str], title: str, body: str, is_good_news: bool) -> bool:
    import apprise

    # Its log, and that of the libraries under it, would show the tokens in these URLs.
    for name in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    kind = apprise.NotifyType.SUCCESS if is_good_news else apprise.NotifyType.FAILURE
    is_delivered = False
    for number, address in enumerate(addresses, 1):
        service, label = apprise.Apprise(), f"notify URL {number} ({address.partition('://')[0][:20]})"
        try:
            is_known = service.add(address)
            if is_known and service.notify(
                title=title, body=body, notify_type=kind, body_format=apprise.NotifyFormat.TEXT
            ):
                logger.info("Sent the alert to %s", label)
                is_delivered = True
                continue
            cause = "the service did not take it" if is_known else "Apprise does not understand the URL"
        except Exception as error:  # any of a hundred plug-ins may raise anything
            cause = type(error).__name__
        logger.warning("The alert could not be sent to %s: %s", label, cause)
    return is_delivered
