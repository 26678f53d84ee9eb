"""What shows on a page that the crawl is logged in: `login.check`, or else what most sites show their members."""

import re

from scrapy.http import TextResponse

from crawler.config.site import Site
from crawler.downloader.responses import page_of
from crawler.loaders.queries import Scope
from crawler.loaders.selection import Finder
from crawler.queue.unsafe_links import LOG_OUT

Signs = frozenset[str]
CHECK = "check"
LOG_OUT_LINK = "log-out link"
USER_NAME = "user name"
NO_LOG_IN_LINK = "no log-in link"

_LOG_OUT = re.compile(LOG_OUT)
_LOG_IN = re.compile(
    r"(?<![a-z])(?:user)?(?:log|sign)[-_ ]?(?:in|on)(?![a-z])|anmelden|einloggen|(?<![a-zé])connexion|se connecter"
    r"|iniciar[-_ ]?sesi[oó]n|inloggen|accedi|zaloguj|войти|登录|登入|ログイン|로그인"
)
_CONTROL = re.compile(r"<(?:a|form|button)\s[^<>]{0,2000}>(?:\s*<(?!/?a\b)[^<>]{0,500}>){0,3}[^<]{0,40}")
_PASSWORD_INPUT = re.compile(r"""type\s*=\s*["']?password""")
_USER_INPUT = re.compile(r"user|name|log|mail|member|account", re.I)


class SessionSigns:
    def __init__(self, site: Site) -> None:
        assert site.login
        self._checks = [Finder(selector, "presence", site) for selector in site.login.check]
        given = site.login.form.items()
        names = [value.lower() for name, value in given if _USER_INPUT.search(name) and "pass" not in name.lower()]
        self._name = re.compile(rf"(?<!\w){re.escape(names[0])}(?!\w)") if names and len(names[0]) > 2 else None

    def on(self, response: TextResponse) -> Signs:
        if self._checks:
            scope = Scope(page_of(response))
            return frozenset([CHECK] if any(check.matches(scope, {}) for check in self._checks) else [])
        source = response.text.lower()
        controls = _CONTROL.findall(source)
        others = [control for control in controls if not _LOG_OUT.search(control)]  # as wp-login.php?action=logout
        found = {
            LOG_OUT_LINK: len(others) < len(controls),
            USER_NAME: self._name and self._name.search(source),
            NO_LOG_IN_LINK: not (_LOG_IN.search("\n".join(others)) or _PASSWORD_INPUT.search(source)),
        }
        return frozenset(sign for sign, is_there in found.items() if is_there)
