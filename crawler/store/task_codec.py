"""A task as both stores keep it."""

from crawler.items import Item, Values
from crawler.store.codec import Codec
from crawler.tasks import Fetched, LastPage, LastRead, ListPosition, Progress, Reading, SavedFile, Task, Walk

_ROW = Codec(Item, "page key url values defaulted precision", {"defaulted": (list, tuple)})
_LAST_PAGE = Codec(LastPage, "task number rows_before rows_hash")
_WALK = Codec(
    Walk, "version time is_cut rows first_rows last_page changes_move_to_front", {"last_page": _LAST_PAGE.conversion}
)
_PROGRESS = Codec(
    Progress,
    "first_rows awaited rows new_rows last_page has_known_row has_change_in_front has_change_behind is_checking_end",
    {"last_page": _LAST_PAGE.conversion},
)
_POSITION = Codec(
    ListPosition,
    "position:number head:first_task seen:signatures counted:is_counted walked:last_walk is_cut progress",
    {
        "seen": (list, lambda pairs: list(map(tuple, pairs))),
        "walked": _WALK.conversion,
        "progress": _PROGRESS.conversion,
    },
)
_LAST_READ = Codec(
    LastRead,
    "has_content lost_content redirect is_newly_redirected is_unlike is_newly_unlike is_accepted item_key earlier_key "
    "next_link has_gap",
)
_FILE = Codec(SavedFile, "path size sha256")
_READING = Codec(Reading, "content inputs time result has_stale_validators")
_FETCHED = Codec(
    Fetched, "validators keys:item_keys file source reading", {"file": _FILE.conversion, "reading": _READING.conversion}
)


def _decode_fetched(stored: Values) -> Fetched:
    """Format 1 has a file's facts beside its validators."""
    return _FETCHED.decode({"file": stored, **stored} if "sha256" in stored else stored)


TASK = Codec(
    Task,
    """id url page kind host status note reason http_status run owner create_time update_time depth root
    anchor:scope_root zone:depth_group budget:page_limit_key body headers referer secrets data row match
    paging:position version watched:watch_hash news:changed_in_run swept:requeued walked:completed_walk
    result:fetched helpers found_on sharers shares_with lastmod last_read moved_to is_move_check
    pass_number is_reread""",
    {
        "row": _ROW.conversion,
        "paging": _POSITION.conversion,
        "walked": _WALK.conversion,
        "last_read": _LAST_READ.conversion,
        "result": (_FETCHED.encode, _decode_fetched),
    },
)
