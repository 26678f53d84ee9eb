"""The editor of a site file, new or old: errors at their lines, a try on a page, and saving."""

import difflib
import re
from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from crawler.config.catalog import MAX_SITE_FILE_BYTES, SiteFile
from crawler.console import site_texts
from crawler.console.addresses import site_url
from crawler.console.masking import MaskedFile
from crawler.console.pages.runs import activity_of, status_of
from crawler.console.rendering import Recent, Visit, redirect, render
from crawler.console.site_texts import ChangedMeanwhileError, current_file, version_of
from crawler.console.workers import site_work
from crawler.errors import InputError, PageError

_BLANK = """start: https://shop.example/products
pages:
  list:
    rows: li.product
    fields:
      name: h2
      price: {css: .price, type: price}
    next: auto
"""
_OPENED = Recent[str](20)
"""The texts that editors began with, by version, so that a conflict can show the other edit alone."""


@dataclass(frozen=True)
class Problem:
    line: int | None
    """None where it is not about a line of this file."""
    text: str


def show(visit: Visit) -> Response:
    if _is_new(visit):
        return page(visit, text=_BLANK)
    file = current_file(visit)
    problems = _problems(visit.known_site().error, file)
    text = _OPENED.put(version_of(file), MaskedFile(file.text).text)
    return page(visit, text=text, version=version_of(file), label=file.label, problems=problems)


def act(visit: Visit) -> Response:
    """`do` is `check`, `try` or `save`. The page's script asks for only the results, as a `part`."""
    deed, text = visit.text("do"), visit.text("text")
    if _is_new(visit):
        file = site_texts.new_file(visit, visit.text("name").strip() or "new", text)
    else:
        file = site_texts.edited(current_file(visit), text)
    found: dict[str, Any] = {"problems": [], "trial": None, "is_sound": False}
    status = 200
    try:
        if len(file.text.encode()) > MAX_SITE_FILE_BYTES:
            raise InputError("a site file may have 2 MB at most; list many URLs with start: {file: PATH}")
        if deed == "try":
            found["trial"] = visit.console.workers.run(site_work.try_file, file, visit.text("url"), visit.text("page"))
        elif deed == "save":
            return _save(visit, file)
        else:
            visit.console.workers.run(site_work.check, file)
        found["is_sound"] = True
    except ChangedMeanwhileError:
        return _conflict(visit, text)
    except (InputError, PageError) as error:
        found["problems"], status = _problems(str(error), file), 422
    if visit.text("part"):
        return render("editor_results.jinja", **found)
    return page(visit, status, text=text, version=visit.text("version"), label=file.label, **found)


def _save(visit: Visit, file: SiteFile) -> Response:
    if _is_new(visit):
        site_texts.check_new_name(visit, visit.text("name").strip())
    else:
        site_texts.check_unchanged(visit)
    name = visit.console.workers.run(site_work.check, file)
    (site_texts.create if _is_new(visit) else site_texts.save)(visit, file)
    return redirect(site_url(name) if _is_new(visit) else site_url(name, "file"), site_texts.saved_notice(visit, file))


def _conflict(visit: Visit, text: str) -> Response:
    file = current_file(visit)
    theirs = MaskedFile(file.text).text
    opened = _OPENED.get(visit.text("version"))
    label, before = ("as you opened it", opened) if opened else ("your text", text)
    diff = difflib.unified_diff(before.splitlines(), theirs.splitlines(), label, "the file now", lineterm="")
    values = {"text": text, "version": visit.text("version"), "label": file.label}
    return page(visit, 409, conflict=list(diff), their_version=version_of(file), **values)


def page(visit: Visit, code: int = 200, **values: Any) -> Response:
    status = None if _is_new(visit) else status_of(visit)
    usual: dict[str, Any] = {
        "version": "",
        "label": "",
        "problems": [],
        "trial": None,
        "is_sound": False,
        "conflict": None,
    }
    usual |= {name: visit.text(name) for name in ("name", "url", "page")}
    activity = status and activity_of(visit, status)
    return visit.page("editor.jinja", code, status=status, activity=activity, **usual | values)


def _is_new(visit: Visit) -> bool:
    return "site" not in visit.request.path_params


def _problems(message: str, file: SiteFile) -> list[Problem]:
    at_line = re.compile(rf"{re.escape(file.label)}:(\d+): (.*)")
    return [
        Problem(int(found[1]), found[2]) if (found := at_line.fullmatch(line)) else Problem(None, line)
        for line in message.splitlines()
    ]
