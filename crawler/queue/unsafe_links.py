"""Tells the links that may log out or change something, which `follow: all` leaves out while the crawl is logged in.

A link that is wrongly left out is counted, and `scope.allow` brings it back. A wrong click cannot be undone.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from html import unescape
from typing import cast
from urllib.parse import parse_qsl, unquote

from crawler import urls
from crawler.config.credentials import looks_random
from crawler.config.site import Site
from crawler.documents.page import Page
from crawler.loaders.processors import regex_test

LOG_OUT = (
    r"(?<![a-z])(?:user|do|account)?(?:log|sign)[-_ ]?(?:out|off)(?![a-z])|abmelden|ausloggen|d[eé]connexion"
    r"|d[eé]connecter|cerrar[-_ ]?sesi[oó]n|uitloggen|afmelden|wyloguj|выйти|выход|退出|注销|登出|ログアウト|로그아웃"
)
_LOG_OUT = re.compile(LOG_OUT, re.I)
_VERBS = """activate approve deactivate delete destroy disable disconnect discard dismiss duplicate enable erase
    impersonate purge reject remove restore revert revoke rollback subscribe toggle trash unapprove unarchive unban
    unblock undelete undo unfollow uninstall unlike unlink unlock unpublish unsubscribe untrash unwatch upvote downvote
    wipe loeschen löschen supprimer eliminar borrar verwijderen"""
_SHORT_VERBS = "accept add ban cancel clear confirm decline del empty flush follow leave like mark publish reset vote"
_ALSO_NOUNS = """archive block bookmark buy clone close copy create favorite favourite flag hide import install join
    lock merge move new patrol pay pin protect refund renew report restart run save send set spam star start stop
    submit switch sync update upgrade watch"""
_CHANGES = frozenset(_VERBS.split())
"""These tell wherever they stand in a short name: `delete_post`, `post-delete`."""
_MAY_CHANGE = _CHANGES | frozenset(_SHORT_VERBS.split())
"""These tell as a whole name: `/cart/add`, but not `/add-ons`."""
_COMMANDS = _MAY_CHANGE | frozenset(_ALSO_NOUNS.split())
"""These tell only where a command is expected: `?do=archive` and `/mail/7/archive`, but not `/archive/2024`."""
_GLUED_COMMAND = re.compile("|".join([*_CHANGES, "mark(?!et|up|down)", "edit(?!or|ion)"]))
_ACTION_PARAM = re.compile(r"(?:^|[-_.])(?:act|do|op|cmd|command|task|mode|method|func|operation|a)$|action\d?$", re.I)
_TOKEN_PARAM = re.compile(r"nonce|token|[cx]srf|sesskey|^sesc$|form_?key|authenticity|^(?:hash|auth|_?wpnonce)$", re.I)
_PAGING_PARAM = re.compile(r"page|next|prev|cursor|continu|start|after", re.I)
_ID_PARAM = re.compile(r"id$|^(?:utm_|ref|v$|key$)", re.I)
_HEX = re.compile(r"(?=.*\d)(?=.*[a-f])[\da-f]{10,}", re.I)
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.I)
_CART = re.compile(r"add.?to.?(?:cart|basket|bag|wish|fav|watch|compare)|mark.?(?:all|as).?(?:as.?)?(?:un)?read", re.I)
_CREDENTIAL_HEADER = re.compile(r"cookie|auth|token|key|secret|session", re.I)
_SCRIPT = re.compile(r"\.(?:php|aspx?|ashx|jsp|cgi|cfm|do|action|pl)$", re.I)
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_MOST_WORDS = 3
"""A longer name is a title, such as `how-to-delete-files`."""
_MARKED = (
    "//a[@href][@data-method[. != 'get' and . != 'GET'] or @data-turbo-method[. != 'get'] or @data-confirm"
    " or @data-turbo-confirm or @hx-confirm or @hx-post or @hx-put or @hx-patch or @hx-delete"
    " or contains(@onclick, 'onfirm')]/@href"
)
_SHORT_LINK = re.compile(
    r"""<a\s[^<>]*?href\s*=\s*["']?([^"'\s>]+)[^<>]*>(?:\s*<(?!/?a\b)[^<>]*>)*([^<>]{2,60})<""", re.I
)


class UnsafeLinks:
    """
    >>> rule = UnsafeLinks(site)
    >>> if rule.applies:
    ...     marked = marked_targets(page)
    ...     links = [url for url in page.links if not rule.leaves_out(url, marked)]
    """

    def __init__(self, site: Site) -> None:
        http = site.http
        starts = [url for start in site.start if (url := start.url or start.sitemap)]
        self.applies = bool(
            site.login
            or http.cookies
            or any(map(_CREDENTIAL_HEADER.search, http.headers))
            or any(re.match(r"\w+://[^/?#]*@", url) for url in starts)
        )
        """Whether the crawl acts in someone's name."""
        self._allowed = [regex_test(pattern) for pattern in site.scope.allow]

    def leaves_out(self, url: str, marked: Collection[str] = ()) -> bool:
        return self.applies and (url in marked or may_change_something(url)) and not self._is_named(url)

    def _is_named(self, url: str) -> bool:
        """A pattern that would match without the telling part, such as `/admin/`, does not name the link."""
        harmless = _harmless_part(url)
        return any(allows(url) and not allows(harmless) for allows in self._allowed)


def may_change_something(url: str) -> bool:
    segments, params = _parts(url)
    return _first_telling(segments) < len(segments) or any(_param_tells(*param) for param in params)


def marked_targets(page: Page) -> set[str]:
    """The links that tell by their page: another method than GET, a confirmation, a text like "Log out", a token."""
    hrefs = cast("list[str]", page.tree.xpath(_MARKED))
    hrefs += [unescape(href) for href, text in _SHORT_LINK.findall(page.source) if _text_tells(unescape(text))]
    marked = {url.partition("#")[0] for href in hrefs if not href.startswith("#") and (url := page.resolve(href))}
    return marked | _carrying_a_token(page.links, page.url) | _carrying_the_forms_token(page)


def _carrying_a_token(links: Iterable[str], page_url: str) -> set[str]:
    """A random value is a token, whatever it is called, unless it is what tells two links apart: then it is an id."""
    by_name: defaultdict[str, set[str]] = defaultdict(set)
    for url in links:
        for name in _random_params(url, page_url) if "=" in url else ():
            by_name[name].add(url)
    marked = set()
    for name, carriers in by_name.items():
        if len(carriers) == 1 and _is_only_id(min(carriers), name):
            continue
        without_it = {urls.without_params(url, name.__eq__) for url in carriers}
        if len(without_it) == len(carriers):
            marked |= carriers
    return marked


def _is_only_id(url: str, name: str) -> bool:
    """Whether that parameter is a UUID, and nothing else in the link names a thing that a token would guard."""
    segments, params = _parts(url)
    is_alone = len(params) == 1 and not any(map(str.isdigit, "".join(segments)))
    return is_alone and bool(_UUID.fullmatch(dict(params)[name]))


def _random_params(url: str, page_url: str = "") -> list[str]:
    """Their names. What the page's own address holds leads to a page."""
    return [
        name
        for name, value in _parts(url)[1]
        if (_HEX.fullmatch(value) or looks_random(value)) and not value.startswith(("/", "http"))
        if not (_ID_PARAM.search(name) or _PAGING_PARAM.search(name) or value in unquote(page_url))
    ]


def _carrying_the_forms_token(page: Page) -> set[str]:
    """Some frameworks put the token that guards their forms into a link's path."""
    named = page.tree.select("input[type=hidden][name], meta[name]")
    holders = [each for each in named if _TOKEN_PARAM.search(each.attr("name") or "")]
    values = [each.attr("value") or each.attr("content") for each in holders]
    tokens = {value for value in values if value and looks_random(value)}
    return {url for token in tokens for url in page.links if token in unquote(url)}


def _parts(url: str) -> tuple[list[str], list[tuple[str, str]]]:
    query = url.partition("#")[0].partition("?")[2].replace(";", "&")
    return [unquote(segment) for segment in urls.path_segments(url)], parse_qsl(query, keep_blank_values=True)


def _harmless_part(url: str) -> str:
    segments, params = _parts(url)
    if (telling := _first_telling(segments)) < len(segments):
        return "/".join([urls.origin(url), *urls.path_segments(url)[:telling], ""])
    names = {name for name, value in params if _param_tells(name, value)}.union(_random_params(url))
    return urls.without_params(url, names.__contains__) if names else urls.origin(url) + "/"


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _first_telling(segments: list[str]) -> int:
    """The index of the first segment that tells, or else their number."""
    for index, segment in enumerate(segments):
        name, is_script = _SCRIPT.subn("", segment)
        follows_id = index > 0 and any(map(str.isdigit, segments[index - 1])) and len(_words(name)) == 1
        if _name_tells(name, _COMMANDS if is_script or follows_id else _CHANGES):
            return index
    return len(segments)


def _name_tells(name: str, verbs: frozenset[str]) -> bool:
    words = _words(name)
    if not words or len(words) > _MOST_WORDS + 1:
        return False
    if _LOG_OUT.search(" ".join(words)) or _CART.search(name):
        return True
    if len(words) == 1:
        return words[0] in verbs or words[0] in _MAY_CHANGE
    return len(words) <= _MOST_WORDS and (words[0] in verbs or words[-1] in verbs)


def _param_tells(name: str, value: str) -> bool:
    if value and _TOKEN_PARAM.search(name) and not _PAGING_PARAM.search(name):
        return True
    if _name_tells(name, _CHANGES):
        return True
    if _ACTION_PARAM.search(name):
        words = _words(value)
        return any(word in _COMMANDS or _GLUED_COMMAND.match(word) for word in words) or _name_tells(value, _CHANGES)
    # A front controller takes its route from any parameter: `?title=Special:UserLogout`, `?r=post/delete`.
    route = value.split("/")
    return bool(_LOG_OUT.search(value)) or (len(route) > 1 and _first_telling(route) < len(route))


def _text_tells(text: str) -> bool:
    words = _words(text)
    return 0 < len(words) <= _MOST_WORDS and (bool(_LOG_OUT.search(text)) or words[0] in _CHANGES)
