"""CSS and XPath as Scrapy users write them, compiled for turbohtml."""

import re
from functools import lru_cache
from typing import Any

from parsel.csstranslator import GenericTranslator, HTMLTranslator
from turbohtml import Element, SelectorSyntaxError, XPath

_STRING = r""""[^"]*"|'[^']*'"""
_CSS_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\\.|.""", re.S)
_XPATH_TOKEN = re.compile(rf"{_STRING}|[\w.-]+::|//|[\w.:-]+(?:\s*\()?|\S")
_PATH_FROM_ROOT = re.compile(rf"{_STRING}|(^|[(|,\[=<>+]|\s(?:and|or)\s)(\s*)\.?//")
_NODE_TESTS = ("text", "node", "comment", "processing-instruction")
_OPERATORS = ("and", "or", "div", "mod")
_NOTHING = Element("html")


def _has_class(context: Any, *names: str) -> bool:
    node = context.context_node
    return isinstance(node, Element) and all(map(node.has_class, names))


def _is_implied(context: Any) -> bool:
    return context.context_node.source_line is None


def compile_xpath(xpath: str, smart_strings: bool = False) -> XPath:
    functions: Any = {(None, "has-class"): _has_class, (None, "is-implied"): _is_implied}
    used = {key: function for key, function in functions.items() if key[1] in xpath}
    return XPath(xpath, smart_strings=smart_strings, extensions=used or None)


def check_xpath(xpath: str) -> None:
    """Raises ValueError. The engine itself would notice an unknown function only on the page that reaches it."""
    compile_xpath(xpath)
    for token in _XPATH_TOKEN.findall(xpath):
        name = token[:-1].strip()
        is_call = token.endswith("(") and name[:1].isalpha() and name not in (*_NODE_TESTS, *_OPERATORS)
        if is_call and not _is_function(name):
            raise ValueError(f"there is no function {name}()")
        if token == "$":
            raise ValueError("it has no variables")


def _is_function(name: str) -> bool:
    """turbohtml has no list of them, and tells an unknown name from missing arguments only in words."""
    try:
        compile_xpath(f"{name}()")(_NOTHING)
    except (ValueError, TypeError) as error:
        return "unknown function" not in str(error) and "prefix" not in str(error)
    return True


@lru_cache(maxsize=1024)
def css_to_xpath(css: str, xml: bool = False) -> str:
    """Raises ValueError for what parsel does not know."""
    try:
        return (GenericTranslator() if xml else HTMLTranslator()).css_to_xpath(css)
    except Exception as error:  # cssselect raises its own errors, and StopIteration on some cut selectors
        raise ValueError(str(error)) from None


def is_standard_css(css: str) -> bool:
    """Whether turbohtml's own CSS engine takes it. That lacks Scrapy's `::text`, `::attr()` and `:contains()`."""
    try:
        _NOTHING.matches(css)
    except SelectorSyntaxError:
        return False
    return "::" not in outline(css)


def outline(css: str) -> str:
    """The selector with `_` for each character that is quoted, escaped or in brackets, so that it can be split."""
    depth = 0
    kept = []
    for token in _CSS_TOKEN.findall(css):
        depth -= token in (")", "]")
        kept.append("_" * len(token) if depth or len(token) > 1 else token)
        depth += token in ("(", "[")
    return "".join(kept)


def with_plain_spaces(css: str) -> str:
    """A no-break space that came with pasted text would be part of a name. One in quotes or escaped is meant."""
    return "".join(" " if token == "\xa0" else token for token in _CSS_TOKEN.findall(css)) if "\xa0" in css else css


def split_ending(css: str) -> tuple[str, str]:
    """`a, b` and `@href` for `a::attr(href), b::attr(href)`. The ending is empty unless all parts share one."""
    parts = [css[found.start() : found.end()].strip() for found in re.finditer("[^,]+", outline(css))]
    split = [re.fullmatch(r"(.*[^\s*>+~])::(?:text|attr\(([A-Za-z_][\w-]*)\))", part, re.S) for part in parts]
    endings = {found and (f"@{found[2].lower()}" if found[2] else "text()") for found in split}
    if len(endings) != 1 or not (ending := endings.pop()):
        return css, ""
    return ", ".join(found[1] for found in split if found), ending


def through_tbody(xpath: str, guess: bool = False) -> str:
    """Lets a step from a table to its rows pass the `tbody` that the parser adds.

    With `guess`, also a step that only may be one, as in `*[@id='prices']/tr` or `table/*`; and `table/tr`
    passes a `tbody` that the page writes itself.
    """
    pieces = []
    end = 0
    before = [""]  # the step before this one, for each open predicate
    previous = ""
    for found in _XPATH_TOKEN.finditer(xpath):
        token = found[0]
        if token == "[":
            before.append(before[-1])
        elif token == "]" and len(before) > 1:
            before.pop()
        elif token in ("tr", "*") and previous not in ("//", "@") and not previous.endswith("::"):
            parent = before[-1]
            is_certain = parent == "table" and token == "tr"
            is_likely = parent == "table" if token == "*" else parent in ("", "*", ".", "..")
            if (is_certain or (guess and is_likely)) and (token == "tr" or previous == "/"):
                pieces += [xpath[end : found.start()], "tbody/" if guess and is_certain else "tbody[is-implied()]/"]
                end = found.start()
        if re.fullmatch(r"[\w.-]+|\*", token) and token not in ("and", "or"):
            before[-1] = token
        previous = token
    return "".join(pieces) + xpath[end:]


def within_row(xpath: str) -> str:
    """Makes a path that starts with `//` see the row and what it holds, as CSS does."""
    return _PATH_FROM_ROOT.sub(_from_row, xpath)


def _from_row(match: re.Match[str]) -> str:
    if match[1] is None or match[0].endswith(".//"):
        return match[0]
    step = match.string[match.end() :]
    names_element = re.match(r"[\w*-]+(?![\w*-]|\s*\(|::)(?!\[(?:\d|last\(|position\())", step)
    if names_element:
        return f"{match[1]}{match[2]}descendant-or-self::"
    return f"{match[1]}{match[2]}.//"
