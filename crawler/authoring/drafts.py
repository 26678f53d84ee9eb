"""A drafted page type, and the site file that is written for it."""

import io
import re
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML

from crawler.authoring.embedded import Spec
from crawler.authoring.rows import Rows

_KEY_ORDER = ("css", "xpath", "attr", "regex", "jmes")


@dataclass
class Draft:
    rows: Rows | None = None
    fields: dict[str, Spec] = field(default_factory=dict)
    key: list[str] = field(default_factory=list)
    has_next: bool = False

    @property
    def page_name(self) -> str:
        return "list" if self.rows else "page"


def field_spec(selector: Spec, rest: Spec) -> Spec:
    later = {key: value for key, value in rest.items() if (key, value) != ("type", "text")}
    return {key: both[key] for key in _KEY_ORDER if key in (both := later | selector)} | later | selector


def short_form(spec: Spec) -> Spec | str:
    return spec["css"] if spec.keys() == {"css"} else spec


def inline(value: Any) -> str:
    """The value as YAML on one line, fit to stand anywhere."""
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width, yaml.allow_unicode = True, 1_000_000, True
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda data: True
    yaml.dump({"v": value}, text := io.StringIO())
    return text.getvalue().strip().removeprefix("{v: ").removesuffix("}")


def site_text(draft: Draft, start: list[str], settings: Spec) -> str:
    """`settings` are further top-level keys, such as `http`."""
    if not start:
        lines = ["# The saved pages do not say where they came from: add start: URL"]
    elif len(start) == 1:
        lines = [f"start: {_url(start[0])}"]
    else:
        lines = ["start:", *(f"  - {_url(url)}" for url in start)]
    lines += [f"{key}: {inline(value)}" for key, value in settings.items() if key not in ("start", "pages")]
    lines += ["pages:", f"  {draft.page_name}:"]
    if render := settings.get("pages", {}).get("list", {}).get("render"):
        lines.append(f"    render: {inline(render)}")
    if draft.rows:
        lines.append(f"    rows: {inline(short_form(draft.rows.selector))}")
    lines.append("    fields:")
    lines += [f"      {inline(name)}: {inline(short_form(spec))}" for name, spec in draft.fields.items()]
    if draft.key:
        lines.append(f"    key: {inline(draft.key)}")
    if draft.has_next:
        lines.append("    next: auto")
    return "\n".join(lines) + "\n"


def _url(url: str) -> str:
    return url if re.fullmatch(r"[\w:/.?&=%+~,-]*[^:]", url) else inline(url)
