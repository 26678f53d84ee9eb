"""Page types, and the selectors, fields and links that they are made of."""

import re
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import NonNegativeInt, PositiveInt, model_validator

from crawler.config.each import Each
from crawler.config.render import Render
from crawler.config.types import OR_TEXT, Css, Jmes, Model, OneOrMore, Regex, Switch, Text, Texts, XPath, wrong
from crawler.items import TIME_FIELDS

Builtin = Literal[
    "url", "status", "title", "description", "keywords", "language", "published", "last_modified", "expires",
    "fetched_at", "server", "cms", "mobile", "links", "depth", "path_depth", "subdomain", "path_segment", "text",
    "main_text", "html", "term_count", "has_terms", "structured",
]  # fmt: skip
FieldType = Literal["text", "int", "float", "price", "bool", "date", "datetime", "url", "html", "markdown", "file"]
_BUILTINS_BY_OPTION = {
    "position": ("subdomain", "path_segment"),
    "min_length": ("text",),
    "terms": ("term_count", "has_terms"),
    "ignore_case": ("term_count", "has_terms"),
}


class Step(Model):
    """One step of `process`."""

    lower: bool = False
    """Makes it lower case. Write just `lower`."""
    upper: bool = False
    """Makes it upper case. Write just `upper`."""
    replace: tuple[Text, Text] | None = None
    """Old text and new text."""
    sub: tuple[Regex, Text] | None = None
    """A regex and its replacement."""
    split: Text | None = None
    """A separator. Parts are trimmed, and empty ones dropped."""
    map: dict[str, Any] | None = None
    """Replacements for whole values."""
    decode: Literal["base64", "url"] | None = None
    """Undoes that encoding."""
    encode: Literal["base64", "url"] | None = None
    """Applies that encoding."""
    jmes: Jmes | None = None
    """A JMESPath into what the earlier steps gave."""
    call: Text | None = None
    """A function of hooks.py in the sites folder."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {value: True} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise wrong("a step does one thing; give each its own entry in the list")
        if self.split == "":
            raise wrong("the separator is empty", "split")
        return self


class Selector(Model):
    """Finds something in a page. A bare string is a CSS selector."""

    css: Css | None = None
    """A CSS selector. An element gives its text; `::text` and `::attr(name)` work as in Scrapy."""
    xpath: XPath | None = None
    """An XPath. Inside a row, one that starts with `//` sees only the row."""
    header: Text | None = None
    """A response header."""
    builtin: Builtin | None = None
    """A fact about the page, which needs no selector."""
    value: Any = None
    """A fixed value, in which {name} is an earlier field."""
    source: Text | None = pydantic.Field(None, alias="from")
    """An earlier field to select inside."""
    attr: Text | None = None
    """Take this attribute instead of the element's text."""
    remove: Css | None = None
    """Elements whose text is left out."""
    regex: Regex | None = None
    """Every match; group 1 if there is one."""
    jmes: Jmes | None = None
    """A JMESPath into JSON or a JavaScript literal."""
    position: PositiveInt | None = None
    """For the builtins subdomain and path_segment, counted from 1."""
    min_length: NonNegativeInt | None = None
    """For the builtin text: shorter blocks of text are left out."""
    terms: Texts | None = None
    """For the builtins term_count and has_terms."""
    ignore_case: bool = False
    """Whether `terms` match in any letter case."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"css": value} if isinstance(value, str) else value

    @property
    def reads_data(self) -> bool:
        return bool(self.jmes) and not (self.css or self.xpath or self.regex or self.builtin)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [key for key in ("css", "xpath", "header", "builtin", "value") if getattr(self, key) is not None]
        if len(given) > 1:
            raise wrong(f"'{given[0]}' and '{given[1]}' both select; keep one, or list them as alternatives", given[1])
        for key in ("source", "attr", "remove"):
            if getattr(self, key) and given and given[0] not in ("css", "xpath"):
                raise wrong(f"does not go with '{given[0]}'", "from" if key == "source" else key)
        for option, builtins in _BUILTINS_BY_OPTION.items():
            if option in self.model_fields_set and self.builtin not in builtins:
                raise wrong(f"only goes with builtin {' or '.join(builtins)}", option)
        if self.builtin in _BUILTINS_BY_OPTION["terms"] and not self.terms:
            raise wrong("needs 'terms'", "builtin")
        return self


class Rows(Selector):
    """What gives a page's rows. A bare string is a CSS selector."""

    process: Annotated[tuple[Annotated[Step, OR_TEXT], ...], *OneOrMore] = ()
    """Steps that clean or unpack what was found, in order."""


class Field(Rows):
    """One value of an item. A bare string is a CSS selector."""

    column: Text | None = None
    """The heading of its column in a table, CSV file or workbook. A selector then looks inside that cell."""
    within: Literal["row", "page"] = pydantic.Field("row", alias="in")
    """With page, it selects in the whole page and not in the row."""
    format: Text | None = None
    """Text in which {} is the value and {name} an earlier field."""
    type: FieldType = "text"
    """What the value is converted to. One that will not convert is null, and is reported."""
    date_format: Text | None = None
    """As for strptime, such as %d/%m/%Y."""
    fields: "dict[str, Alternatives] | None" = None
    """Makes each match a nested object."""
    many: bool = False
    """Keep every value, as a list."""
    join: Text | None = None
    """Join every value with this separator."""
    default: Any = None
    """The value where nothing is found, in place of null, or of [] with `many`. Zero and false count as found."""
    required: bool = False
    """A row without it is not stored."""

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        if self.column and (self.header or self.builtin or self.value is not None):
            raise wrong("does not go with 'header', 'builtin' or 'value'", "column")
        if self.within == "page" and (self.source or self.terms or self.value is not None):
            raise wrong("does not go with 'from', 'terms' or 'value', which use the row's fields", "in")
        if self.many and self.join is not None:
            raise wrong("'many' gives a list and 'join' gives text; keep one", "join")
        if self.date_format and self.type not in ("date", "datetime"):
            raise wrong("needs type: date or type: datetime", "date_format")
        if self.fields and self.type != "text":
            raise wrong("nested 'fields' take the place of 'type'", "type")
        if self.join is not None and (self.fields or self.type == "file"):
            raise wrong("only text and numbers can be joined; use many: true", "join")
        return self


Alternatives = Annotated[tuple[Annotated[Field, OR_TEXT], ...], pydantic.Field(min_length=1), *OneOrMore]
Selectors = Annotated[tuple[Annotated[Selector, OR_TEXT], ...], *OneOrMore]


class Posting(Model):
    form: dict[str, Text | list[Text]] | None = None
    """Makes it a POST of this form."""
    json_body: Any = pydantic.Field(None, alias="json")
    """Makes it a POST of this JSON."""

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if self.form is not None and self.json_body is not None:
            raise wrong("a request sends 'form' or 'json', not both", "json")
        return self


class Link(Field, Posting):
    """A field whose value is followed."""

    type: Literal["url"] = "url"
    """A link is always a URL."""
    page: Text | None = None
    """The page type that reads it. Default: this one."""
    headers: dict[str, Text] | None = None
    """Headers for this request only."""
    submit: Css | None = None
    """A form to submit once for each match."""
    each: Each = {}
    """Names with their values: one request for each combination."""

    @property
    def selects(self) -> bool:
        keys = {"css", "xpath", "header", "builtin", "value", "source", "regex", "jmes", "column"}
        return bool(self.model_fields_set & keys)


class Follow(Link):
    """A link whose every match is followed, or `all`."""

    all: bool = False
    """Every link in scope."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"all": True} if value == "all" else super().expand(value)

    @model_validator(mode="after")
    def _all_is_plain(self) -> Self:
        if self.all and self.each:
            raise wrong("does not go with 'all'", "each")
        return self


class Next(Link):
    """The following page of a list: a link, `auto`, or a counter."""

    auto: bool = False
    """Find the link as a reader would."""
    template: Text | None = None
    """A URL in which {page} is the counter."""
    param: Text | None = None
    """The query or form parameter, or the dotted path in a JSON body, that takes the counter or the selected cursor."""
    first: int = 2
    """The second page's number."""
    step: int | Literal["rows"] = 1
    """What the counter grows by. With rows it is an offset, which goes on by the rows that came."""
    max: PositiveInt | None = None
    """The most pages of one list."""
    until: Jmes | None = None
    """The list ends after a page whose last row meets this test."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, dict) and value and value.keys() <= {"max", "until"}:
            return {"auto": True, **value}
        return {"auto": True} if value == "auto" else super().expand(value)

    @property
    def counts(self) -> bool:
        return not self.auto and not self.selects

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = [self.auto, self.template is not None, self.selects or self.param is not None]
        if sum(ways) > 1:
            raise wrong("give just one of 'auto', 'template', and a selector or 'param'")
        if self.step == "rows" and (not self.counts or "first" in self.model_fields_set):
            raise wrong("counts on from the request's own offset, so it takes no selector, 'auto' or 'first'", "step")
        if (
            self.counts
            and not self.param
            and not re.search(r"\{page[:}]", str((self.template, self.form, self.json_body)))
        ):
            raise wrong("needs a selector, 'auto', 'param', or {page} in 'template', 'form' or 'json'")
        if self.each:
            raise wrong("a list has one following page; put 'each' on the link or start entry that leads to it", "each")
        if self.step == 0:
            raise wrong("a step of 0 never moves on", "step")
        return self


class PageType(Model):
    """One kind of page: the items that it gives and the pages that it leads to."""

    members: Texts = ()
    """Patterns such as *.csv. The page is then a zip archive, and each of its files that matches is read as a page."""
    rows: Annotated[tuple[Annotated[Rows, OR_TEXT], ...], *OneOrMore] = ()
    """Each match is one item. Without it the page is one item."""
    fields: dict[str, Alternatives] = {}
    """A name that starts with _ is a helper, and is not stored."""
    call: Text | None = None
    """A function of hooks.py that gets each item, and gives an item, a list of them or None."""
    where: Jmes | None = None
    """A JMESPath test. Rows that fail it are dropped, and so are rows that it cannot judge, which is reported."""
    key: Texts = ()
    """The fields that identify an item. Default: the page's request or, for rows, all their values."""
    detail: Annotated[tuple[Annotated[Link, OR_TEXT], ...], *OneOrMore] = ()
    """A link in each row, to which the row's fields are carried."""
    follow: Annotated[tuple[Annotated[Follow, OR_TEXT], ...], *OneOrMore] = ()
    """Links that are looked up in the whole page. Every match is followed. `all` follows every link in scope."""
    next: Annotated[tuple[Annotated[Next, OR_TEXT], ...], *OneOrMore] = ()
    """The list's following page."""
    total: Selectors = ()
    """The number of rows that the list says it has. A list that falls short of it is not whole."""
    empty: Selectors = ()
    """Matches where a list is rightly empty, so that it is not taken for a broken one."""
    render: Annotated[Render | None, *Switch] = None
    """Read the page in Chromium, after its scripts have run."""

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        for name in self.fields:
            if name in TIME_FIELDS:
                raise wrong("every item has this field already; choose another name", "fields", name)
        return self

    @model_validator(mode="after")
    def _archive_is_plain(self) -> Self:
        if self.members and (self.next or self.render):
            raise wrong("does not go with 'next' or 'render'; ask for several archives with 'each'", "members")
        return self

    @cached_property
    def stored_fields(self) -> list[str]:
        return [name for name in self.fields if not name.startswith("_")]

    @cached_property
    def reads_data(self) -> bool:
        """Whether its selectors are for JSON or a table, and would find nothing in HTML."""
        selectors = self.rows or (*chain.from_iterable(self.fields.values()), *self.follow, *self.detail)
        in_body = [one for one in selectors if not (one.source or one.header or one.value or one.builtin == "url")]
        return bool(in_body) and all(one.reads_data for one in in_body)

    @property
    def leads_on(self) -> bool:
        return bool(self.detail or self.follow or self.next)
