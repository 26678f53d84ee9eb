"""The editor of a site file, new or old: errors at their lines, a try on a page, and saving."""

import difflib
import re
from dataclasses import dataclass, field, replace

from starlette.responses import Response

from crawler.config.catalog import MAX_SITE_FILE_BYTES, SiteFile
from crawler.config.document import parse
from crawler.console import site_texts
from crawler.console.addresses import site_url
from crawler.console.masking import MaskedFile
from crawler.console.rendering import Recent, Visit, redirect, render
from crawler.console.site_texts import ChangedMeanwhileError, version_of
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
_DELETED = "deleted"
"""The version of a file that is no longer there."""
_OPENED = Recent[SiteFile](20)
"""The files that editors began with, by version, so that a conflict can show the other edit alone."""


@dataclass(frozen=True)
class Problem:
    line: int | None
    """None where it is not about a line of this file."""
    text: str


@dataclass
class Results:
    """What is shown around the text."""

    problems: list[Problem] = field(default_factory=list)
    is_sound: bool = False
    trial: site_work.Trial | None = None
    their_version: str = ""
    """In a conflict, the version on disk. Saving with it overrides the other edit."""
    their_diff: list[str] = field(default_factory=list)


def show(visit: Visit) -> Response:
    if _is_new(visit):
        return page(visit, text=_BLANK)
    if (file := site_texts.file_if_any(visit)) is None:  # the tab may still hold a draft of it
        return page(visit, "", Results(their_version=_DELETED), code=404)
    _OPENED.put(version_of(file), file)
    masked = MaskedFile(file.text)
    known = visit.status().known
    results = Results(_problems(known.error if known else "", file, masked))
    return page(visit, masked.text, results, file.label, version_of(file))


def act(visit: Visit) -> Response:
    """`do` is `check`, `try` or `save`. The page's script asks for only the results, as a `part`."""
    on_disk = None if _is_new(visit) else site_texts.file_if_any(visit)
    opened = _OPENED.get(visit.text("opened"))
    name = (visit.text("name").strip() or "new") if _is_new(visit) else visit.part("site")
    original = on_disk or opened or site_texts.new_file(visit, name, "")
    masked = MaskedFile(original.text, opened.text if opened else "")
    results = Results()
    try:
        file = site_texts.edited(original, visit.text("text"), masked)
        if len(file.text.encode()) > MAX_SITE_FILE_BYTES:
            raise InputError("a site file may have 2 MB at most; list many URLs with start: {file: PATH}")
        if visit.text("do") == "save":
            return _save(visit, file, on_disk)
        if visit.text("do") == "try":
            results.trial = visit.console.workers.run(site_work.try_file, file, visit.text("url"), visit.text("page"))
        else:
            visit.console.workers.run(site_work.check, file)
        results.is_sound = True
    except ChangedMeanwhileError:
        results = _conflict(visit, opened, on_disk)
    except (InputError, PageError) as error:
        results.problems = _problems(str(error), original, masked)
    code = 409 if results.their_version else 422 if results.problems else 200
    if visit.text("part"):
        return render("editor_results.jinja", code, results=results)
    return page(visit, visit.text("text"), results, original.label, visit.text("version"), code)


def _save(visit: Visit, file: SiteFile, on_disk: SiteFile | None) -> Response:
    if _is_new(visit):
        site_texts.check_new_name(visit, visit.text("name").strip())
    elif visit.text("version") != (version_of(on_disk) if on_disk else _DELETED):
        raise ChangedMeanwhileError
    name = visit.console.workers.run(site_work.check, file)
    if _is_new(visit):
        site_texts.create(visit, file)
    elif on_disk:
        site_texts.save(visit, file)
    else:
        site_texts.restore(visit, file)
    can_replay = on_disk and _reads_differently(on_disk, file) and next(visit.store.scan_pages(name), None)
    target = site_url(name) if _is_new(visit) else site_url(name, "file", replay=bool(can_replay))
    response = redirect(target, site_texts.saved_notice(visit, file))
    if visit.text("part"):
        response.status_code = 201  # a script's request would follow a redirect, and use up the notice
    return response


def _reads_differently(old: SiteFile, new: SiteFile) -> bool:
    try:
        before = parse(old.text, old.label).value
    except InputError:
        return False
    return isinstance(before, dict) and before.get("pages") != parse(new.text, new.label).value.get("pages")


def _conflict(visit: Visit, opened: SiteFile | None, on_disk: SiteFile | None) -> Results:
    if on_disk is None:
        return Results(their_version=_DELETED)
    label = "as you opened it" if opened else "your text"
    before = MaskedFile(opened.text).text if opened else visit.text("text")
    theirs = MaskedFile(on_disk.text).text
    diff = difflib.unified_diff(before.splitlines(), theirs.splitlines(), label, "the file now", lineterm="")
    return Results(their_version=version_of(on_disk), their_diff=list(diff))


def page(
    visit: Visit, text: str, results: Results | None = None, label: str = "", version: str = "", code: int = 200
) -> Response:
    given = {name: visit.text(name) for name in ("name", "url", "page", "replay")}
    values = given | {"text": text, "results": results or Results(), "label": label, "version": version}
    values["site"] = "" if _is_new(visit) else visit.part("site")
    if _is_new(visit) or not site_texts.file_if_any(visit):
        return visit.page("editor.jinja", code, status=None, **values)
    return visit.site_page("editor.jinja", visit.status(), code, **values)


def _is_new(visit: Visit) -> bool:
    return "site" not in visit.request.path_params


def _problems(message: str, file: SiteFile, masked: MaskedFile) -> list[Problem]:
    at_line = re.compile(rf"{re.escape(file.label)}:(\d+): (.*)")
    problems = [
        Problem(int(found[1]), found[2]) if (found := at_line.fullmatch(line)) else Problem(None, line)
        for line in message.splitlines()
    ]
    return [replace(problem, text=masked.hide(problem.text)) for problem in problems]
