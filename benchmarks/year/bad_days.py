"""The ways in which a day goes bad: stand-ins in the place of pages, and pages that show their values wrongly."""

import random
from collections.abc import Callable

from support.simulation import Redirect

from benchmarks.year.sites import Fault, Web

StandIn = Callable[[Web, str, random.Random], object]
"""Gives what is served for a path. The dice are the same for all of a day's pages."""

# Half of each set is in words that the product has no list of.
_MAINTENANCE = ("We will be back soon", "Down for maintenance", "We're making things better", "Hetkinen, palaamme pian")
_NOT_FOUND = ("Page not found", "We couldn't find that", "Well, this is awkward", "Sidan saknas")
_LOGIN = ("Please sign in", "Log in", "Welcome back", "Kirjaudu")
_CONSENT = ("Before you continue", "We value your privacy", "Your choices", "Evästeet")
_CHALLENGES = (
    "<title>Just a moment...</title></head><body><h1>shop.test</h1><script>window._cf_chl_opt={cRay:'RAY'}</script>",
    '</head><body><h1>Request unsuccessful</h1><iframe src="/_Incapsula_Resource?incident=RAY"></iframe>',
    '</head><body><h1>shop.test</h1><script src="https://ct.captcha-delivery.com/c.js?RAY"></script>',
    "<title>Hold on</title></head><body><h1>One more step</h1><p>Reference RAY</p>",
)


def _notice(headings: tuple[str, ...], body: str) -> StandIn:
    def serve(web: Web, path: str, dice: random.Random) -> str:
        heading, is_in_theme = dice.choice(headings), dice.random() < 0.5
        content = f'<div class="notice"><h1>{heading}</h1>{body}</div>'
        if is_in_theme:
            return web.theme.bare.around("Northgate", content)
        return f"<!doctype html><html><head><title>{heading}</title></head><body>{content}</body></html>"

    return serve


_login_wall = _notice(_LOGIN, '<form><input name="user"><input type="password"></form>')


def _challenge(web: Web, path: str, dice: random.Random) -> str:
    return f"<!doctype html><html><head>{dice.choice(_CHALLENGES).replace('RAY', path.encode().hex())}</body></html>"


def _home_page(web: Web, path: str, dice: random.Random) -> str:
    offer = '<div class="hero"><h1>Welcome to Northgate</h1><p class="x-price">£9.99</p></div>'
    return web.theme.bare.around("Northgate", offer)


def _redirect(target: str, page: StandIn) -> StandIn:
    def serve(web: Web, path: str, dice: random.Random) -> Redirect:
        web.pages[target] = page(web, target, dice)
        return Redirect(target)

    return serve


def _cut(web: Web, path: str, dice: random.Random) -> str:
    """Half way through the content, whatever is around it."""
    body = str(web.pages[path])
    first, last = body.find('"x-'), body.rfind('"x-')
    share = dice.uniform(0.3, 0.8)
    return body[: int(first + (last - first) * share) if first >= 0 else int(len(body) * share)]


STAND_INS: dict[str, StandIn] = {
    "maintenance": _notice(_MAINTENANCE, "<p>Thank you for your patience.</p>"),
    "soft 404": _notice(_NOT_FOUND, "<p>Try the search.</p>"),
    "challenge": _challenge,
    "login wall": _login_wall,
    "consent wall": _notice(_CONSENT, "<button>OK</button>"),
    "home page": _home_page,
    "redirect to the home page": _redirect("/", _home_page),
    "redirect to a login": _redirect("/account", _login_wall),
    "cut off": _cut,
    "blank": lambda web, path, dice: "",
    "error as JSON": lambda web, path, dice: '{"error": "upstream timed out"}',
    "HTTP 500": lambda web, path, dice: 500,
}


def _swap(one: str, other: str) -> Fault:
    return lambda texts: {{one: other, other: one}.get(name, name): text for name, text in texts.items()}


def _in_pence(texts: dict[str, str]) -> dict[str, str]:
    return texts | {name: texts[name].replace(".", "").replace(",", "") for name in ("price",) if name in texts}


FAULTS: dict[str, Fault] = {
    "one title for all": lambda texts: texts | {"name": "Northgate"},
    "one price for all": lambda texts: texts | {"price": "£0.00"},
    "prices vanish": lambda texts: {name: text for name, text in texts.items() if name != "price"},
    "prices in pence": _in_pence,
    "columns swapped": _swap("town", "state"),
    "dates for titles": lambda texts: texts | {"name": texts["posted"]},
}
