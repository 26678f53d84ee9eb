"""A task as both stores keep it."""

from crawler.items import Item, Values
from crawler.store.codec import Codec
from crawler.tasks import Fetched, ListPosition, SavedFile, Task, Walk

_ROW = Codec(Item, "page key url values defaulted", {"defaulted": (list, tuple)})
_WALK = Codec(Walk, "version time is_cut")
_POSITION = Codec(
    ListPosition,
    "position:number head:first_task seen:signatures counted:is_counted walked:last_walk is_cut",
    {"seen": (list, lambda pairs: list(map(tuple, pairs))), "walked": _WALK.conversion},
)
_FILE = Codec(SavedFile, "path size sha256")
_FETCHED = Codec(Fetched, "validators keys:item_keys file", {"file": _FILE.conversion})


def _decode_fetched(stored: Values) -> Fetched:
    """Format 1 has a file's facts beside its validators."""
    return _FETCHED.decode({"file": stored, **stored} if "sha256" in stored else stored)


TASK = Codec(
    Task,
    """id url page kind host status note reason http_status run owner create_time update_time depth root
    anchor:scope_root zone:depth_group budget:page_limit_key body headers referer secrets data row match
    paging:position version watched:watch_hash news:changed_in_run swept:requeued walked:completed_walk
    result:fetched""",
    {
        "row": _ROW.conversion,
        "paging": _POSITION.conversion,
        "walked": _WALK.conversion,
        "result": (_FETCHED.encode, _decode_fetched),
    },
)
