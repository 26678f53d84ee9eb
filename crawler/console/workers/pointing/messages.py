"""What the screen asks of its process, and what it gets back."""

from dataclasses import dataclass

from crawler.items import Values

LIST = "list"
"""The page that was asked for."""
ROW = "row"
"""A row's own page."""


@dataclass(frozen=True)
class Action:
    """One thing that the user did. `Session.do` has the kinds."""

    kind: str
    target: str = ""
    """A field's id, the number of something on the page, a side, or the name for a typed value."""
    value: str = ""
    side: str = LIST


@dataclass(frozen=True)
class Source:
    """A page for the frame."""

    url: str
    body: bytes
    document: str = ""
    """For data, which has no styles to wait for, the frame's whole content."""


@dataclass(frozen=True)
class Example:
    text: str
    number: int | None
    """Its number in the frame, if it is on the page that is shown."""


@dataclass(frozen=True)
class ShownField:
    id: str
    name: str
    type: str
    """Empty where no selector was found."""
    examples: list[Example]
    can_be_key: bool
    is_key: bool
    can_widen: bool
    can_narrow: bool


@dataclass(frozen=True)
class Screen:
    """All that the screen shows. Credentials are hidden in all but `text`."""

    url: str
    side: str
    frame_version: int
    """Changes when the frame must show another page."""
    is_data: bool
    has_row_page: bool
    fields: list[ShownField]
    text: str
    """The site file."""
    is_list: bool
    next: str
    """As YAML."""
    pages: list[tuple[str, int]]
    """The list's pages that were read, each with its number of rows."""
    has_more: bool
    can_read_on: bool
    list_end: str
    """Why no further page was read, if that is not plain."""
    key_warning: str
    rows: list[Values]
    row_count: int
    notes: list[str]
