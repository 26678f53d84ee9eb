"""What every kind of destination has in common."""

from pathlib import Path
from typing import TYPE_CHECKING

from scrapy.settings import BaseSettings

from crawler.config.deliver import Deliver
from crawler.items import Values

if TYPE_CHECKING:
    from crawler.delivery.backlog import Backlog

SITE = "{site}"


class DeliveryError(Exception):
    """A destination did not take what it was sent. The text is for the user, and holds no credential."""


class Destination:
    """One site's destination. `CRAWLER_DESTINATIONS` names a subclass for each URL scheme.

    One is made for each delivery, in a thread of its own, so its methods may block.
    """

    def __init__(self, entry: Deliver, site: str, settings: BaseSettings, folder: Path) -> None:
        """It may raise `InputError` for a wrong entry, and does not connect yet. Paths start from `folder`."""
        self.entry = entry
        self.site = site
        self.settings = settings
        self.folder = folder

    def send(self, events: list[Values]) -> None:
        """Returns once the events are safe at the other end. After any exception they are sent again later."""
        raise NotImplementedError

    def catch_up(self, backlog: "Backlog") -> str | None:
        """Sends all that waits. Gives what the user must see to although it was delivered, if anything."""
        for events in backlog.batches():
            self.send(events)
            backlog.confirm(events[-1]["seq"])
        return None

    def close(self) -> None:
        """Called after each delivery, whatever became of it."""
