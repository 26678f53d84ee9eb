"""Which controls belong to a form, and what each sends, by the HTML standard as Chromium follows it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from turbohtml import Element

from crawler.documents import markup
from crawler.documents.page import Page

_FORM_END = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(script|style|textarea|title|template)[\s>].*?(?:</\1|\Z)|(/form)[\s/>])", re.I | re.S
)
_SPACE = " \t\n\f\r"
_FLOAT = r"-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_DATE = r"\d{4,}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])"
_TIME = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
_VALID = {
    "number": _FLOAT,
    "date": _DATE,
    "time": _TIME,
    "datetime-local": f"{_DATE}[T ]{_TIME}",
    "month": r"\d{4,}-(?:0[1-9]|1[0-2])",
    "week": r"\d{4,}-W\d\d",
    "color": "#[0-9a-fA-F]{6}",
}


class Entry(NamedTuple):
    name: str
    value: str
    is_file: bool = False
    place: int = 0
    """Of its control in the form."""


@dataclass(frozen=True)
class Form:
    element: Element
    controls: list[Element]
    """In the page's order, whether or not they are inside the element."""

    @property
    def names(self) -> set[str]:
        return {name for control in self.controls if (name := control.attr("name"))}

    @property
    def buttons(self) -> list[Element]:
        """Those that submit it."""
        return [control for control in self.controls if kind_of(control) in ("submit", "image")]

    def entries(self, charset: str) -> Iterator[Entry]:
        """What it sends besides a button."""
        checked = {one.attr("name"): one for one in self.controls if kind_of(one) == "radio" and "checked" in one.attrs}
        for place, control in enumerate(self.controls):
            name = control.attr("name")
            kind = kind_of(control)
            if not name or is_disabled(control) or (kind == "radio" and checked.get(name) != control):
                continue
            if kind == "hidden" and name.lower() == "_charset_":
                yield Entry(name, charset, place=place)
            else:
                yield from (Entry(name, value, kind == "file", place) for value in _values(control, kind))
            if (direction := control.attr("dirname")) and kind in ("text", "search", "textarea"):
                yield Entry(direction, "rtl" if control.closest("[dir=rtl i]") else "ltr", place=place)

    def filled_in(self, values: list[tuple[str, str]], button: Element | None) -> Iterator[Entry]:
        """Each value goes to the next control of its name that can hold it. A name that the form lacks comes last."""
        places: defaultdict[str | None, list[int]] = defaultdict(list)
        for place, control in enumerate(self.controls):
            if control == button and kind_of(control) == "image":
                places |= {entry.name: [place] for entry in button_entries(control)}
            elif control == button or kind_of(control) not in ("submit", "image"):
                places[control.attr("name")].append(place)
        for name, value in values:
            free = places[name] or [len(self.controls)]
            place = next((place for place in free if self._can_hold(place, value)), free[0])
            places[name] = [later for later in free if later > place] or [place]
            yield Entry(name, value, place=place)

    def _can_hold(self, place: int, value: str) -> bool:
        is_choice = place < len(self.controls) and kind_of(self.controls[place]) in ("checkbox", "radio")
        return not is_choice or self.controls[place].attr("value") == value


def forms_of(page: Page) -> dict[Element, Form]:
    forms = {element: Form(element, []) for element in page.select("form")}
    if not forms:
        return forms
    opened = sorted((element for element in forms if element.position), key=_position)
    starts, ends = [_position(element) for element in opened], list(_form_ends(page.source))
    for control in page.select("input, button, select, textarea"):
        if (name := control.attr("form")) is not None:
            found = page.tree.xpath_one("//*[@id=$name]", name=name) if name else None
            owner = found if isinstance(found, Element) else None
        else:
            # The parser gives a form all that is written before `</form>`, even after its cell or row has ended.
            place = _position(control)
            index = bisect_left(starts, place) - 1
            is_open = index >= 0 and bisect_left(ends, starts[index]) == bisect_left(ends, place)
            owner = opened[index] if is_open else control.closest("form")
        if owner is not None and owner in forms:
            forms[owner].controls.append(control)
    return forms


def _position(element: Element) -> tuple[int, int]:
    return element.position or (0, 0)


def _form_ends(source: str) -> Iterator[tuple[int, int]]:
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    line = 1
    counted = 0
    line_start = 0
    for tag in _FORM_END.finditer(source):
        if tag[2]:
            line += source.count("\n", counted, tag.start())
            line_start = source.rfind("\n", counted, tag.start()) + 1 or line_start
            counted = tag.start()
            yield line, counted - line_start


def kind_of(control: Element) -> str:
    written = (control.attr("type") or "").lower()
    if control.tag == "button":
        return written if written in ("button", "reset") else "submit"
    return written or "text" if control.tag == "input" else control.tag


def is_disabled(control: Element) -> bool:
    inner = control
    for outer in markup.ancestors(control):
        if outer.tag == "fieldset" and "disabled" in outer.attrs:
            legend = next((child for child in markup.children(outer) if child.tag == "legend"), None)
            if inner != legend:
                return True
        inner = outer
    return "disabled" in control.attrs


def button_entries(button: Element, place: int = 0) -> list[Entry]:
    name = button.attr("name")
    value = button.attr("value")
    if kind_of(button) == "image":
        return [Entry(f"{name}.{axis}" if name else axis, "0", place=place) for axis in "xy"]
    if value is None:
        value = "Submit" if button.tag == "input" else ""
    return [Entry(name, value, place=place)] if name else []


def _values(control: Element, kind: str) -> list[str]:
    value = control.attr("value")
    match kind:
        case "submit" | "image" | "button" | "reset":
            return []
        case "checkbox" | "radio":
            return ["on" if value is None else value] if "checked" in control.attrs else []
        case "select":
            return _selected(control)
        case "textarea":
            return [control.text]
        case "hidden":
            return [value or ""]
        case "file":
            return [""]
        case "range":
            return [_in_range(control)]
    if kind in _VALID and not re.fullmatch(_VALID[kind], value or "", re.A):
        return ["#000000" if kind == "color" else ""]
    value = (value or "").replace("\r", "").replace("\n", "")
    return [value.strip(_SPACE) if kind in ("email", "url") else value.lower() if kind == "color" else value]


def _selected(select: Element) -> list[str]:
    options = select.select("option")
    chosen = [option for option in options if "selected" in option.attrs]
    enabled = {option for option in options if not option.closest("option[disabled], optgroup[disabled]")}
    if "multiple" not in select.attrs:
        is_list_box = _number(select, "size", 1) > 1
        chosen = chosen[-1:] or ([] if is_list_box else [option for option in options if option in enabled][:1])
    return [
        re.sub(f"[{_SPACE}]+", " ", option.text).strip(" ") if (value := option.attr("value")) is None else value
        for option in chosen
        if option in enabled
    ]


def _number(control: Element, attribute: str, default: float) -> float:
    written = control.attr(attribute) or ""
    return float(written) if re.fullmatch(_FLOAT, written) and abs(float(written)) < 1e300 else default


def _in_range(slider: Element) -> str:
    low = _number(slider, "min", 0)
    high = max(low, _number(slider, "max", 100))
    value = min(high, max(low, _number(slider, "value", (low + high) / 2)))
    if slider.attr("step") != "any" and (step := _number(slider, "step", 1)) > 1e-8:
        base = _number(slider, "min", _number(slider, "value", 0))
        value = base + ((value - base) / step + 0.5) // 1 * step
        value -= step if value > high else 0
    return f"{value:.15g}"
