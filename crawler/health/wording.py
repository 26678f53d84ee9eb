"""What stand-in pages say of themselves, and the marks of well-known bot challenges."""

import re
from collections.abc import Collection
from enum import Enum
from functools import lru_cache
from html import unescape


class Notice(Enum):
    ERROR = "error"
    """Maintenance, a soft 404 or a block."""
    WALL = "wall"
    """A login or consent wall, which a site may also have as a page of its own."""
    NO_RESULTS = "no results"


# These vendors add scripts to the pages that they let through as well, so only the challenge's own markup counts.
_CHALLENGES = {
    "Cloudflare": (b"_cf_chl_opt", b'id="cf-browser-verification"', b'id="cf-error-details"', b"?__cf_chl_"),
    "Imperva": (b"Incapsula incident ID", b'<iframe src="/_Incapsula_Resource', b'-iframe" src="/_Incapsula_Resource'),
    "DataDome": (b".captcha-delivery.com/",),
    "HUMAN": (b'id="px-captcha"', b"captcha.px-cdn.net/"),
    "Akamai": (b"errors&#46;edgesuite&#46;net", b'id="sec-if-cpt-container"', b"bm-verify="),
    "AWS WAF": (b"window.gokuProps",),
    "Sucuri": (b"sucuri_cloudproxy_js",),
    "DDoS-Guard": (b"/.well-known/ddos-guard/js-challenge",),
    "Anubis": (b'id="anubis_challenge"',),
    "F5": (b"The requested URL was rejected. Please consult",),
    "Amazon": (b'action="/errors/validateCaptcha"',),
}

_HEADINGS = {
    Notice.ERROR: "maintenance|error|404|403|500|502|503|not found|forbidden|unavailable|blocked|offline|captcha|oops|"
    "sorry|just a moment|one moment|please wait|coming soon|wartung|fehler|erreur|mantenimiento|manutenzione|onderhoud",
    Notice.WALL: "login|log in|sign in|log on|members only|consent|cookies|anmelden|anmeldung|connexion|iniciar sesión",
}
"""These count only as a whole heading, or as a whole part of a title."""
_PHRASES = {
    Notice.NO_RESULTS: "no results|no products|no items|no posts|no jobs|no matches|no entries|no records|no more|"
    "no active|no current|no open|no upcoming|currently no|there are no|no outages|no incidents|no vacancies|"
    "nothing found|nothing here|nothing to show|keine ergebnisse|keine treffer|aucun résultat|sin resultados",
    Notice.ERROR: "under maintenance|for maintenance|scheduled maintenance|maintenance mode|site maintenance|"
    "under construction|back soon|back shortly|right back|back in a|temporarily unavailable|service unavailable|"
    "page unavailable|temporarily down|try again|technical difficulties|went wrong|server error|error occurred|"
    "error has occurred|database error|database connection|bad gateway|error 404|404 error|not found|not be found|"
    "t be found|not find|t find|not exist|t exist|no such|access denied|been denied|request blocked|been blocked|"
    "request rejected|many requests|rate limit|are human|you human|a human|a robot|your browser|attention required|"
    "security check|unusual traffic|our interruption|enable javascript|waiting room|wartungsarbeiten|nicht gefunden|"
    "gleich zurück|zugriff verweigert|en maintenance|introuvable|non trouvée|accès refusé|en mantenimiento|"
    "no encontrada|acceso denegado|in manutenzione|non trovata|em manutenção|não encontrada|niet gevonden|"
    "не найдена|технические работы|доступ запрещен",
    Notice.WALL: "please log|please sign|in to continue|in to view|in to see|login required|session expired|"
    "session has expired|before you continue|your privacy|use cookies|uses cookies|cookie consent|accept cookies",
}
_UNSPACED = ("メンテナンス中", "見つかりません", "维护中", "系统维护", "页面不存在", "점검 중", "찾을 수 없")
_BY_HEADING = {heading: notice for notice, text in _HEADINGS.items() for heading in text.split("|")}
_BY_PHRASE = {phrase: notice for notice, text in _PHRASES.items() for phrase in text.split("|")}
_KEYWORDS = frozenset(max(text.split(), key=len) for text in (*_BY_HEADING, *_BY_PHRASE))
_TITLE = re.compile(rb"<title[^<>]{0,200}>([^<]{1,200})<", re.I)
_HEADING = re.compile(rb"<h[12][^<>]{0,300}>(?:\s*<(?!/h)[^<>]{0,300}>){0,3}([^<]{1,200})<")
_MAIN_HEADING = re.compile(_HEADING.pattern.replace(b"[12]", b"1"))
_HEAD_BYTES = 20_000
_WORD = re.compile(r"\w+")
_NAME_SEPARATOR = re.compile(r"\s[-–—·»]\s|\||::")
_TITLE_PARTS = re.compile(r"\s[-–—·»]\s|[|:.!]")


def shared_parts(titles: Collection[str]) -> list[str]:
    """What differing titles all have before or after a dash or bar: the site's name."""
    parts = [{part.strip() for part in _NAME_SEPARATOR.split(title)} for title in titles]
    return sorted(set.intersection(*parts) - {""})


def title_of(body: bytes) -> str:
    return _as_text(title[1]) if (title := _TITLE.search(body, 0, _HEAD_BYTES)) else ""


def headings_of(body: bytes) -> list[str]:
    return [_as_text(heading) for heading in _HEADING.findall(body)[:4]]


def main_heading_of(body: bytes) -> str:
    return _as_text(heading[1]) if (heading := _MAIN_HEADING.search(body)) else ""


def _as_text(html: bytes) -> str:
    return " ".join(unescape(html.decode(errors="replace")).split())


def challenge_in(body: bytes) -> str | None:
    """The vendor whose challenge or block page this is."""
    return next((vendor for vendor, marks in _CHALLENGES.items() if any(mark in body for mark in marks)), None)


@lru_cache(maxsize=64)  # a bad day has one heading
def notice_in(heading: str) -> Notice | None:
    """Real pages have such headings too, so this is never the only sign."""
    heading = heading.lower()
    words = _WORD.findall(heading)
    if _KEYWORDS.isdisjoint(words):
        return None if heading.isascii() or not any(text in heading for text in _UNSPACED) else Notice.ERROR
    spaced = f" {' '.join(words)} "
    found = [notice for phrase, notice in _BY_PHRASE.items() if f" {phrase} " in spaced]
    parts = (" ".join(_WORD.findall(part)) for part in _TITLE_PARTS.split(heading))
    return next(iter(found + [_BY_HEADING[part] for part in parts if part in _BY_HEADING]), None)
