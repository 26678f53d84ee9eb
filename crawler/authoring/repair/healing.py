"""Looks for a mend with nobody watching: one that is proven is kept for use, and any other is offered."""

import logging
from collections.abc import Iterator
from functools import partial

from crawler.authoring.inference.specs import inline
from crawler.authoring.repair.pages import Fetch
from crawler.authoring.repair.result import RepairResult, State
from crawler.authoring.repair.site import repair
from crawler.config.edits import Edit
from crawler.config.load import LoadedSite
from crawler.errors import InputError, PageError
from crawler.items import digest
from crawler.runs.mends import Mend, MendState, add_mend, latest, mends_of
from crawler.store import Store

logger = logging.getLogger(__name__)


async def heal(loaded: LoadedSite, store: Store, fetch: Fetch) -> Mend | None:
    """Gives the mend that it has stored, if it found one."""
    try:
        result = await repair(loaded, store, fetch)
    except (InputError, PageError) as error:
        logger.info("No mend was found: %s", error)
        return None
    if not result.has(State.MENDED):
        logger.info("No mend was found")
        return None
    mend = _as_mend(result, loaded, [*_vetoes(loaded, store), *result.objections], store.now())
    store.atomically(mend.site, partial(add_mend, store, mend))
    if mend.objections:
        logger.warning("A mend is offered, but not used, since %s", mend.objections[0])
    else:
        logger.warning("The site has mended itself: %s", "; ".join(mend.changes))
    return mend


def _vetoes(loaded: LoadedSite, store: Store) -> Iterator[str]:
    if not loaded.site.heal:
        yield "the site file says heal: false"
    if latest(mends_of(store, loaded.site.name), MendState.UNDONE):
        yield "an earlier mend was undone"
    if loaded.document.is_overridden(("start",)) or loaded.document.is_overridden(("pages",)):
        yield "it was found in a call with -a, and may not hold for the site file as it is"


def _as_mend(result: RepairResult, loaded: LoadedSite, objections: list[str], time: int) -> Mend:
    secrets = loaded.secrets
    marks: set[str] = set()
    edits = [Edit(edit.path, *secrets.hide_in([edit.old, edit.new], marks)) for edit in result.edits]
    changes = [secrets.hide(f"{edit.name}: {_shown(edit.old)} -> {_shown(edit.new)}") for edit in result.edits]
    changes = changes or ["the site file holds again as it is written"]
    state = MendState.OFFERED if objections else MendState.USED
    # Without context, since the lines around a selector may hold a password.
    diff = secrets.hide(result.diff(context=0))
    return Mend(digest(state, changes), loaded.site.name, state, time, edits, changes, diff, objections, sorted(marks))


def _shown(value: object) -> str:
    return "none" if value is None else inline(value)
