"""Describes a draft for the screen."""

from collections.abc import Iterator

from crawler.authoring.inference.dom import Element, fellow_entries, lineage
from crawler.authoring.inference.specs import inline
from crawler.authoring.learn.doubts import Cause
from crawler.authoring.learn.examples import texts_of
from crawler.authoring.preview.hints import hints_for_page
from crawler.console.workers.pointing.choices import Field
from crawler.console.workers.pointing.messages import ROW, Example, Screen, ShownField
from crawler.console.workers.pointing.pages import row_links
from crawler.console.workers.pointing.picks import Pick
from crawler.console.workers.pointing.session import MOST_PAGES, Session, State
from crawler.export.preview import brief
from crawler.secrets import SECRETS

ROWS_SHOWN = 200
_SENTENCE = 80


def screen_of(session: Session) -> Screen:
    state = session.state
    page = session.pages.page(session.side)
    reading = state.reading
    rows = reading.all_rows
    return Screen(
        url=SECRETS.hide(page.url),
        side=session.side,
        frame_version=list(session.pages.fetched.values()).index(page),
        is_data=page.is_data,
        has_row_page=ROW in session.pages.sides or bool(row_links(state.draft)),
        fields=[_shown(session, one) for one in state.fields],
        text=state.text,
        is_list=bool(state.text and state.draft.rows),
        next=SECRETS.hide(inline(state.draft.next)) if state.draft.next else "",
        pages=[(SECRETS.hide(one.url), len(own)) for one, own in zip(reading.pages, reading.rows, strict=True)],
        has_more=reading.has_more,
        can_read_on=reading.has_more and len(reading.pages) < MOST_PAGES,
        list_end=SECRETS.hide(reading.list_end),
        key_warning=SECRETS.hide(_key_warning(state)),
        rows=SECRETS.hide_in(rows[:ROWS_SHOWN]),
        row_count=len(rows),
        notes=[SECRETS.hide(note) for note in _notes(session)],
    )


def _shown(session: Session, field: Field) -> ShownField:
    state = session.state
    spec = (state.draft.fields | state.draft.detail_fields).get(field.name)
    examples = [_example(session, pick) for pick in field.picks]
    only = field.picks[0] if len(field.picks) == 1 else None
    return ShownField(
        id=field.id,
        name=field.name,
        type="" if spec is None else spec.get("type", "text"),
        examples=examples or [Example(SECRETS.hide(state.reading.sample(field.name)), None)],
        can_be_key=bool(state.draft.rows) and field.name in state.draft.fields,
        is_key=field.name in state.draft.key,
        can_widen=only is not None and only.wider is not None,
        can_narrow=only is not None and only.narrower is not None,
    )


def _example(session: Session, pick: Pick) -> Example:
    text = texts_of(pick.name, [pick.value], session.pages.page(pick.side))[0]
    parts = session.pages.parts(pick.side) if pick.side == session.side and pick.clicked is not None else []
    return Example(SECRETS.hide(text), next((at for at, part in enumerate(parts) if pick.is_at(part)), None))


def _key_warning(state: State) -> str:
    shared = state.reading.shared_keys(state.draft.key)
    if not shared:
        return ""
    lost = sum(shared.values()) - len(shared)
    commonest = max(shared, key=shared.__getitem__)
    return (
        f"This key loses {lost:,} of the {len(state.reading.all_rows):,} rows that were read: "
        f'{shared[commonest]:,} rows have "{brief(commonest, 50)}". Add a field to the key, or choose another.'
    )


def _notes(session: Session) -> Iterator[str]:
    state = session.state
    if session.side == ROW and session.pages.dead_link:
        yield f"This is another row's page, since the first that was tried does not open: {session.pages.dead_link}"
    drafted = state.picked if state.picks else state.suggested
    for doubt in drafted.doubts if drafted else ():
        if doubt.part == "next" and state.choices.next is not None:
            continue
        if doubt.cause != Cause.MORE_THAN_EXAMPLES:  # a click on one entry means them all
            yield f"Unsure of {doubt}"
    for name, sample in state.reading.unreadable.items():
        yield f"{name} would be left empty where its type does not fit: {sample}"
    if not state.text:
        yield from hints_for_page(session.pages.page(session.side))
    if state.suggested and not state.suggested.draft.fields and not state.picks:
        yield "Nothing on this page looks like data. Click a value that you want."
    for field in state.fields:
        is_one_value = any(isinstance(row.get(field.name), str) for row in state.reading.all_rows)
        if is_one_value and len(field.picks) == 1 and _has_fellows(field.picks[0], state):
            yield f"{field.name} takes one of several alike. For all of them, click one more."
        if len(field.picks) == 1 and _is_one_paragraph(field.picks[0]):
            yield f"{field.name} takes one paragraph. For the whole text, press Widen."


def _is_one_paragraph(pick: Pick) -> bool:
    """Of a text that has several."""
    element = pick.value
    if not isinstance(element, Element) or element.tag != "p" or (wider := pick.wider) is None:
        return False
    prose = [one for one in wider.select("p") if len(one.text) > _SENTENCE]
    return element in prose and len(prose) > 1


def _has_fellows(pick: Pick, state: State) -> bool:
    """Beside it in its row, and not picked."""
    entries = fellow_entries(pick.value) if isinstance(pick.value, Element) else []
    rows = set(state.draft.rows.elements) if state.draft.rows else set()
    is_in_one_row = len({row for entry in entries for row in lineage(entry) if row in rows}) < 2
    return len(entries) > 1 and is_in_one_row and sum(other.value in entries for other in state.picks) == 1
