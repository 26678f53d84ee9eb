"""Why a single value is held, and what follows from that."""

from typing import NamedTuple


class Oddity(NamedTuple):
    reason: str
    """To follow the field's name in a sentence."""
    is_believed_in_time: bool = True
    """If not, only the user can vouch for the value."""
    is_of_whole_page: bool = False
    """The page may be a stand-in, so the run marks nothing gone and learns no layout."""
