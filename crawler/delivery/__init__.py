"""Keeps webhooks, databases and files up to date with a site's events: in order, and at least once."""

from crawler.delivery.backlog import Backlog
from crawler.delivery.destination import DeliveryError, Destination

__all__ = ["Backlog", "DeliveryError", "Destination"]
