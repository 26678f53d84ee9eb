"""An item's bookkeeping as both stores keep it. Every item has some, so the names are short."""

from crawler.items import Tracking
from crawler.store.codec import Codec

TRACKING = Codec(
    Tracking,
    """new:created_in changed:changed_in gone:gone_in back:returned_in by:proposed_in judged:is_judged
    url:proposed_url kept:proposed_page unusual:is_from_unusual_page window ages absences added""",
)
