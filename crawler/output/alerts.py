"""Tells the user of a run that is not ok, and of the first ok run after it."""

import logging
import re

from crawler.errors import StoreError
from crawler.runs.records import Outcome
from crawler.runs.worker import Worker
from crawler.secrets import SECRETS

ALERT = "alert"

logger = logging.getLogger(__name__)


def send_alert(worker: Worker, default_urls: str, can_use_store: bool = True) -> None:
    """A delivery that fails is logged, and costs nothing else."""
    run, store = worker.run, worker.store
    addresses = list(dict.fromkeys([*worker.plan.site.notify, *re.split(r"[\s,]+(?=\w+://)", default_urls.strip())]))
    if not any(addresses):
        return
    try:
        is_ok = run.outcome == Outcome.OK
        if is_ok and not store.records(ALERT, run.site):
            return
        title = f"Sitewright: {run.site} is " + ("ok again" if is_ok else run.outcome).replace("failed", "failing")
        body = "\n".join(
            [
                f"{run.site}: the run was {run.outcome}, with {run.items:,} items.",
                *(f"- {text}" for text in run.problems),
            ]
        )
        is_delivered = deliver([address for address in addresses if address], title, SECRETS.hide(body), is_ok)
        if is_ok and is_delivered:
            store.delete_record(ALERT, run.site, "open")
        elif can_use_store:
            store.put_record(ALERT, run.site, "open", {"run": run.id})
    except StoreError as error:
        logger.warning("The alert could not be noted: %s", error)


def deliver(addresses: list[str], title: str, body: str, is_good_news: bool) -> bool:
    """Says whether any service took it."""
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
