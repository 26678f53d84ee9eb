"""What a page showed of itself when it was read, for the commit to weigh beside the stored item."""

from collections.abc import Sequence
from dataclasses import dataclass

from crawler.health.layout import PageSample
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
    has_other_columns: bool = False
    """Whether its table's headings are not theirs."""
    is_odd: bool = False
    """Whether it differs from those pages even a little."""
    is_bare: bool = False
    """Whether it has hardly any text and half of its fields are empty, while no layout is known to compare it with."""
    is_rebuilt: bool = False
    """Whether it is unlike them and yet a full page, as after a redesign."""
    notice: Notice | None = None
    heading: str = ""
    """The heading that reads as a notice."""
    detour: str = ""
    """The home or login page that it has begun to redirect to."""
    new_redirect: str = ""
    """Any address that it has begun to redirect to."""
    varied: list[str] | None = None
    varied_together: Sequence[str] = ()
    """See `PageProfile`."""
    sample: PageSample | None = None
    """For the few pages that a type's layout is learnt from."""
    has_lost_next: bool = False
    """Whether it still links to its following page, which `next` no longer finds."""

    @property
    def is_unusual(self) -> bool:
        is_built_otherwise = self.is_unlike or self.has_other_columns
        return any([is_built_otherwise, self.is_bare, self.notice, self.detour, self.lost and self.is_odd])

    @property
    def may_be_doubted(self) -> bool:
        return self.is_one_item and any([self.is_unusual, self.lost, self.is_odd, self.new_redirect])
