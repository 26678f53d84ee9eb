"""Judges the names that pages give their parts, and makes field names of them."""

import re
from collections.abc import Container
from functools import lru_cache

from crawler.items import TIME_FIELDS

_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[^\W\d_][^\W\dA-Z_]*")
_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]*", re.A)
_GENERATED = re.compile(
    r"^(?:css|sc|jsx|svelte|ng|emotion|astro|yui|ember)-|^_|\d{3}|\d[A-Za-z]+\d|[a-z]\d+[A-Za-z]|[A-Z]\d+[a-z]"
    r"|(?:^|[-_])\d+[A-Za-z]|[A-Za-z]{2}\d+[A-Z]|(?:^|[-_])[A-Za-z]?(?:[a-z]{1,2}[A-Z]{1,2}){2,4}[a-z]?$"
    r"|[bcdfgjklmnpqrstvwxz]{6}"
)
_CSS_MODULE = re.compile(r"([A-Za-z]+(?:[-_][A-Za-z]+)+(?:__|--))[\w-]{5,8}")
_STYLING = re.compile(
    r"(?:[mp][trblxyse]?|[wh]|d|g|gap|col|span|grid|flex|text|font|bg|border|rounded|shadow|float|pull|align|justify|"
    r"items|leading|tracking|space|min|max|is|has|fs|fw|size|color|fa|icon|u|opacity|inset)[-_].*|(?:col|span|grid)\d*|"
    r"(?:rte|align|text)(?:left|right|center|justify)|absolute|fixed|sticky|antialiased|"
    r"(?:left|right|center|top|bottom|bold|small|large|big|medium|clear|clearfix|clr|flex|block|inline|row|relative|"
    r"red|green|blue|gr[ae]y|black|white|nowrap|truncate|wrap|wrapper|container|inner|outer|btn|hidden)\d*",
    re.I,
)
_STATE = re.compile(r"(?:.*[-_])?(?:odd|even|first|last|active|selected|current|alt|hover|open|on|off|featured)", re.I)
_SAME_MEANING = (
    {"name", "title", "headline", "heading", "fn", "model"},
    {"price", "cost", "amount", "msrp"},
    {"phone", "tel", "telephone"},
    {"address", "adr", "addr", "street"},
    {"author", "byline", "creator", "by"},
    {"date", "published", "posted", "time", "pubdate"},
    {"company", "employer", "organization", "org"},
    {"manufacturer", "brand", "make", "maker"},
    {"description", "desc", "summary"},
    {"url", "link", "href", "website"},
    {"image", "img", "photo", "picture", "thumbnail"},
)
_FILLER = {"js", "field", "item", "views", "value", "val", "wrapper", "inner", "product", "card", "post", "entry"}


@lru_cache(maxsize=10_000)
def words(text: str) -> tuple[str, ...]:
    """`jobTitle`, `job-title` and `Job title:` are all `job` and `title`."""
    return tuple(word.lower() for word in _WORD.findall(text))


@lru_cache(maxsize=10_000)
def is_stable(name: str) -> bool:
    """Whether a person chose this class or id, so that it will outlive the site's next build."""
    return bool(_IDENTIFIER.fullmatch(name)) and not (_GENERATED.search(name) or _STATE.fullmatch(name))


def stable_start(name: str) -> str | None:
    """`Card_title__` of `Card_title__x7Ab3`, whose end a build tool made."""
    found = _CSS_MODULE.fullmatch(name)
    return found[1] if found and not re.fullmatch(r"[a-z]+(?:-[a-z]+)*", name[len(found[1]) :]) else None


def is_lasting(name: str) -> bool:
    """Whether all of it is stable, and so can stand in a selector as it is."""
    return is_stable(name) and not stable_start(name)


def is_styling(name: str) -> bool:
    return bool(_STYLING.fullmatch(name))


@lru_cache(maxsize=10_000)
def relatedness(field: str, text: str) -> float:
    """1 where a class, label or key is the field's name; less for one shared word or a synonym; else 0."""
    ours, theirs = ({word.removesuffix("s") for word in words(name) if len(word) > 1} for name in (field, text))
    if ours & theirs:
        return 1 if theirs <= ours else 0.8
    ours = ours | set(words(field))
    theirs = theirs | set(words(text))
    return 0.6 if any(ours & group and theirs & group for group in _SAME_MEANING) else 0


def field_name(text: str) -> str:
    """A field name for a label or key; empty if it has no words."""
    name = "_".join(words(text)[:4])
    return f"{name}_text" if name in TIME_FIELDS else name


def field_name_of_class(name: str) -> str:
    own = (stable_start(name) or name).strip("_-").rpartition("__")[2]
    return field_name(" ".join(word for word in words(own) if word not in _FILLER))


def unused(name: str, taken: Container[str]) -> str:
    """The name, or `name_2` and so on where `taken` holds it."""
    return next(free for n in range(1, 1000) if (free := name if n == 1 else f"{name}_{n}") not in taken)
