"""The addresses of the console's pages, which are all under one secret path.

Browsers send a host's cookies to all its ports. Only a path that other servers cannot guess keeps ours from them.
"""

from urllib.parse import quote, urlencode

_home = ""


def set_home(path: str) -> None:
    """Before any page is drawn. A process serves one console."""
    global _home
    _home = path


def page_url(path: str) -> str:
    return _home + path


def site_url(site: str, *parts: str, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "", False)})
    return page_url("/sites/" + "/".join(quote(part, safe="") for part in (site, *parts))) + f"?{given}" * bool(given)
