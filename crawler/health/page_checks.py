"""Checks that tell a stand-in from the page alone. Each gives its reason, or None.

A page that is one item is also weighed beside the stored item (`item_checks`), and beside the run's other pages
(`lookalikes`).
"""

from crawler.documents import xml
from crawler.documents.envelope import mere_message
from crawler.health.inspection import Inspection
from crawler.health.layout import has_open_block, is_closed, is_json
from crawler.health.wording import Notice, challenge_in, notice_in
from crawler.queue import paging

_MOST_TEXT_OF_A_CHALLENGE = 1500
_BARE_PAGE = 4000
"""Bytes. A challenge may have a heading that passes for an item, and no other sign."""


def challenge(seen: Inspection) -> str | None:
    if not (seen.gives_cause or seen.notice[0] or len(seen.page.body) < _BARE_PAGE):
        return None
    vendor = challenge_in(seen.page.body)
    # An article may quote the markup.
    if vendor and seen.is_html and len(seen.page.text) < _MOST_TEXT_OF_A_CHALLENGE:
        return f"it is a challenge or block page of {vendor}"
    return None


def cut_document(seen: Inspection) -> str | None:
    page = seen.page
    if page.is_xml and xml.is_cut(page.body):
        return "the XML stops half way"
    if not seen.has_content and is_json(page.body) and page.data is None:
        return "the JSON stops half way"
    if seen.had_content and seen.missing and _is_cut_html(page.body):
        return "the HTML stops half way"
    return None


def cut_text(seen: Inspection) -> str | None:
    """It lacks the end tags that its type has, and stops within a value or block, or short of what the others hold."""
    is_another_kind = seen.facts.is_open_ended and seen.is_unlike and not seen.had_content
    if is_another_kind or not (seen.layout.is_closed and _is_cut_html(seen.page.body)):
        return None
    lacks_its_end = (seen.missing and not seen.foreign_share) or (has_open_block(seen.page.body) and not seen.is_unlike)
    return "the HTML stops half way" if lacks_its_end or not seen.page.body.rstrip().endswith(b">") else None


def html_for_data(seen: Inspection) -> str | None:
    if seen.has_content or not seen.facts.reads_data or not seen.is_html:
        return None
    if paging.is_counted(seen.task) and (not seen.has_norm or seen.is_usual_ending):
        return None
    return "it is HTML, where data was expected"


def message_for_data(seen: Inspection) -> str | None:
    """An API may answer 200 with a word on its rate limit or its maintenance."""
    if seen.has_content or seen.is_ending or seen.result.matched or not (seen.had_content and is_json(seen.page.body)):
        return None
    message = mere_message(seen.page.data)
    return f'it says "{message}"' if message and notice_in(message) is not Notice.NO_RESULTS else None


def strange_ending(seen: Inspection) -> str | None:
    """A page with no new rows ends its list only if it looks like the list, or like the ends that were seen before."""
    if not seen.is_ending or seen.result.counts.get("empty") or paging.was_said_to_end(seen.task):
        return None
    is_repeat = bool(seen.result.signature)
    if seen.layout.is_known_ending(seen.features) if is_repeat else seen.is_usual_ending:
        return None
    notice, heading = seen.notice
    is_linked = not paging.is_counted(seen.task)
    if not (is_linked or seen.had_content or (seen.has_norm and seen.layout.endings)):
        return None  # it is the first look past this list's end, and a site may answer that with anything
    if notice in (Notice.ERROR, Notice.WALL):
        return f'it has no rows, and says "{heading}"'
    if is_repeat:
        return "it repeats an earlier page of its list" if seen.had_content and seen.has_norm and is_linked else None
    lacks_all = 0 < seen.landmarks == seen.missing
    if seen.has_norm and (lacks_all or seen.foreign_share) and not seen.says_no_results:
        return "it has no rows, and is unlike the other pages of its list"
    return None


def detoured_list(seen: Inspection) -> str | None:
    if seen.is_one_item or (seen.is_ending and seen.layout.is_known_ending(seen.features)):
        return None
    return f"it now redirects to {seen.detour}" if seen.had_content and seen.detour else None


def notice_for_list(seen: Inspection) -> str | None:
    """A selector such as `li` or `a` finds something on any page."""
    notice, heading = seen.notice
    if notice not in (Notice.ERROR, Notice.WALL) or seen.is_one_item or seen.is_ending:
        return None
    if seen.result.counts.get("empty") or (seen.is_rebuilt and not (seen.has_content or notice_in(seen.title))):
        return None
    if seen.has_content:
        is_strange = seen.has_norm and (seen.is_unlike or (seen.is_odd and seen.text_is_short))
        is_doubted = seen.had_content and is_strange and not seen.facts.is_open_ended
    else:
        is_doubted = seen.had_content or notice is Notice.ERROR
    return f'it says "{heading}"' if is_doubted else None


def stray_rows(seen: Inspection) -> str | None:
    """The same for a stand-in that does not say what it is. A broken field or two is the verdict's to find."""
    is_hollow = seen.facts.has_rows and 2 * len(seen.lost) > len(seen.facts.content)
    if is_hollow and seen.had_content and seen.has_norm and seen.is_unlike:
        return f"its rows lack '{seen.lost[0]}' and more that they always had, and it is unlike the pages of its type"
    return None


def shrunken_page(seen: Inspection) -> str | None:
    """A redesign leaves a page about as large as it was."""
    if seen.has_content or seen.is_ending or seen.result.matched or not seen.had_content:
        return None
    is_small = 3 * len(seen.page.body) < seen.layout.size and (seen.text_is_short or seen.is_blank)
    is_other = seen.is_blank or (seen.is_unlike and not seen.says_no_results)
    return "it has hardly any text, and is unlike the pages of its type" if is_small and is_other else None


SURE_CHECKS = (challenge, cut_document)
"""These hold even for a page that the user has accepted."""
CHECKS = (
    *SURE_CHECKS,
    cut_text,
    html_for_data,
    message_for_data,
    strange_ending,
    detoured_list,
    notice_for_list,
    stray_rows,
    shrunken_page,
)


def _is_cut_html(body: bytes) -> bool:
    """Both end tags are optional, so this counts only beside another sign."""
    return not is_closed(body) and b"</head>" in body
