"""What a page showed of itself when it was read, for the commit to weigh beside the stored item."""

from collections.abc import Sequence
from dataclasses import dataclass

from crawler.health.wording import Notice
from crawler.tasks import LastRead


@dataclass(slots=True)
class Signs:
    doubt: str = ""
    """Why the page is a stand-in, where the page alone says so."""
    last_read: LastRead | None = None
    """What its task is to remember if the page is believed."""
    is_one_item: bool = False
    """Whether it is to be weighed beside the stored item."""
    is_one_of_a_kind: bool = False
    """Whether it is a first look at a page that may be of any kind, so that it need not be like the others."""
    lost: tuple[str, ...] = ()
    """Its empty fields that pages of its type always had."""
    is_unlike: bool = False
    """Whether it lacks much of what pages of its type are built of."""
    is_odd: bool = False
    """Whether it differs from them even a little. Known only for a page with another sign."""
    is_bare: bool = False
    """Whether it has hardly any text and half of its fields are empty, while no layout is known to compare it with."""
    notice: Notice | None = None
    heading: str = ""
    """The heading that reads as a notice."""
    detour: str = ""
    """The home or login page that it has begun to redirect to."""
    varied: list[str] | None = None
    """The fields whose values tell pages of its type apart. None until that is known."""
    varied_together: Sequence[str] = ()
    """See `PageNorm`."""
    sample: list[str] | None = None
    """Its features, for the few pages that a type's layout is learnt from."""
    title: str = ""
    """Of such a page; for an ending, its caption."""
    is_closed: bool = False
    """Whether such a page has an end tag."""
    is_ending: bool = False
    """Whether it is a page with no new rows that ends a list."""
    has_lost_next: bool = False
    """Whether it still links to its following page, which `next` no longer finds."""

    @property
    def is_unusual(self) -> bool:
        return bool(self.is_unlike or self.is_bare or self.notice or self.detour or (self.lost and self.is_odd))


def is_odd(reading: LastRead | None) -> bool:
    """Whether a page has begun to do something that is worth comparing with the run's other pages."""
    return bool(reading and (reading.is_newly_redirected or reading.is_newly_unlike or reading.earlier_key))
