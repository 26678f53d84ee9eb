"""One draft, as the user's actions change it."""

from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from itertools import count

from crawler.authoring.inference import names
from crawler.authoring.inference.dom import Element, fellow_entries
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import default_setting
from crawler.authoring.learn.draft import Draft, site_text
from crawler.authoring.learn.examples import texts_of
from crawler.console.workers.pointing.choices import TYPES, Choices, Field, type_for
from crawler.console.workers.pointing.drafting import Drafted, draft_site, with_suggested
from crawler.console.workers.pointing.messages import LIST, ROW, Action
from crawler.console.workers.pointing.naming import checked_name, guess_name
from crawler.console.workers.pointing.next_link import clicked_next, typed_next
from crawler.console.workers.pointing.pages import Pages, Part
from crawler.console.workers.pointing.picks import Pick, is_read_already
from crawler.console.workers.pointing.reading import DraftRows, read_items, read_list
from crawler.documents.page import Page
from crawler.errors import InputError

MOST_PAGES = 20
_PAGES_AT_A_TIME = 3


@dataclass
class State:
    picks: list[Pick] = field(default_factory=list)
    choices: Choices = field(default_factory=Choices)
    suggested: Drafted | None = None
    pages_wanted: int = 2
    further: list[Page] = field(default_factory=list)
    """Later pages of the list that showed the guessed key to be wrong. `learn` is given them from then on."""
    picked: Drafted = field(default_factory=Drafted)
    """What `learn` made of the picks."""
    fields: list[Field] = field(default_factory=list)
    draft: Draft = field(default_factory=Draft)
    """With the user's choices."""
    text: str = ""
    reading: DraftRows = field(default_factory=DraftRows)


class Session:
    def __init__(self, pages: Pages, settings: Spec) -> None:
        """`settings` is the site file with which the pages are fetched."""
        self.pages = pages
        self.side = LIST
        self.state = State()
        self._settings = settings
        self._setting = default_setting(settings.get("locale"))
        self._ids = map(str, count(1))

    async def do(self, action: Action) -> None:
        """An action that fails changes nothing."""
        if action.kind == "look":
            return None
        if action.kind == "turn":
            return await self._turn(action.target)
        before = self.state
        self.state = replace(before, picks=copy(before.picks), choices=deepcopy(before.choices))
        try:
            await self._change(action)
            if self.state.picks != before.picks:
                await self._learn_picks()
            await self._read()
            await self._mend_guessed_key()
        except Exception:
            self.state = before
            raise

    async def _turn(self, side: str) -> None:
        if side == ROW and not any(pick.side == ROW for pick in self.state.picks):
            self.pages.forget_errors()
            await self.pages.open_row(self.state.draft)
        self.pages.page(side)
        self.side = side

    async def _change(self, action: Action) -> None:
        state = self.state
        match action.kind:
            case "pick":
                self._pick(action.side, self.pages.part(action.side, action.target))
            case "add":
                name = checked_name(action.target.strip() or self._unused("value"))
                state.picks.append(Pick(next(self._ids), name, self.side, action.value.strip()))
            case "suggest":
                state.choices.removed.clear()
                state.suggested = await draft_site(self.pages, [], state.further, self._settings)
            case "next":
                state.choices.next = typed_next(action.value)
            case "next-link":
                part = self.pages.part(LIST, action.target)
                state.choices.next = clicked_next(part, self.pages.page(LIST), self._setting)
            case "read-on":
                self.pages.forget_errors()
                state.pages_wanted = min(len(state.reading.pages) + _PAGES_AT_A_TIME, MOST_PAGES)
            case _:
                # A click may come just after the one that removed its field.
                for own in (one for one in state.fields if one.id == action.target):
                    self._change_field(own, action)

    def _change_field(self, own: Field, action: Action) -> None:
        state = self.state
        match action.kind:
            case "rename":
                self._rename(own, checked_name(action.value))
            case "type" if action.value in TYPES:
                page = self.pages.page(own.picks[0].side if own.picks else LIST)
                state.choices.types[own.id] = type_for(action.value, state.reading.sample(own.name), page)
            case "key":
                others = [one.id for one in state.fields if one.name in state.draft.key and one is not own]
                state.choices.key = [*others, own.id] if action.value else others
            case "remove":
                state.choices.removed.add(own.id)
                state.picks = [pick for pick in state.picks if pick not in own.picks]
            case "split":
                for pick in own.picks[1:]:
                    self._replace(pick, replace(pick, name=self._unused(pick.name)))
            case "widen" | "narrow" if own.picks:
                pick = own.picks[0]
                self._move(pick, pick.wider if action.kind == "widen" else pick.narrower)

    def _pick(self, side: str, part: Part) -> None:
        """A second click takes it back."""
        state = self.state
        if same := [pick for pick in state.picks if pick.is_at(part)]:
            state.picks.remove(same[0])
            return
        if is_read_already(part, state.picked.draft, state.picks, self._setting):
            return
        # Two tags side by side are one field with several values.
        entries = fellow_entries(part) if isinstance(part, Element) else []
        twins = [pick.name for pick in state.picks if pick.value in entries]
        name = twins[0] if twins else self._unused(self._guess_name(side, part))
        if not texts_of(name, [part], self.pages.page(side))[0]:
            raise InputError("there is no text, link or picture at that spot")
        state.picks.append(Pick(next(self._ids), name, side, part, clicked=part))

    def _move(self, pick: Pick, element: Element | None) -> None:
        if element is None:
            return
        name = pick.name
        if not pick.is_named_by_user:
            name = self._unused(guess_name(element, self.pages.page(pick.side), self._setting) or name, but=name)
        self._replace(pick, replace(pick, name=name, value=element))

    def _rename(self, own: Field, name: str) -> None:
        """A pick's name is a hint to `learn`, and picks of one name are one field."""
        if any(other.name == name and not (other.picks and own.picks) for other in self.state.fields if other != own):
            raise InputError(f"another field is named {name} already")
        if not own.picks:
            self.state.choices.names[own.id] = name
        for pick in own.picks:
            self._replace(pick, replace(pick, name=name, is_named_by_user=True))

    def _replace(self, old: Pick, new: Pick) -> None:
        self.state.picks[self.state.picks.index(old)] = new

    def _guess_name(self, side: str, part: Part) -> str:
        return guess_name(part, self.pages.page(side), self._setting) or ("text" if self.state.fields else "name")

    def _unused(self, name: str, but: str = "") -> str:
        """`learn` moves a field that it added for the key out of a pick's way."""
        state = self.state
        taken = {pick.name for pick in state.picks} | set(state.choices.names.values())
        if state.suggested:
            taken |= {one.drafted_name for one in state.fields}
        return names.unused(name, taken - {but})

    async def _learn_picks(self) -> None:
        state = self.state
        state.picked = Drafted()
        if state.picks:
            state.picked = await draft_site(self.pages, state.picks, state.further, self._settings)

    async def _read(self) -> None:
        state = self.state
        drafted = self._drafted()
        state.fields = state.choices.fields(drafted.draft, state.picks)
        state.draft = state.choices.applied_to(drafted.draft, state.fields)
        state.text = ""
        state.reading = DraftRows()
        if state.draft.fields or state.draft.detail_fields:
            state.text = site_text(state.draft, self._settings["start"], self._settings)
            if state.draft.rows:
                state.reading = await read_list(state.text, self.pages, state.pages_wanted)
            else:
                state.reading = read_items(state.text, self.pages, drafted.similar)

    def _drafted(self) -> Drafted:
        state = self.state
        if state.suggested is None:
            return state.picked
        if not state.picks:
            return state.suggested
        return with_suggested(state.picked, state.suggested, {pick.name for pick in state.picks}) or state.picked

    async def _mend_guessed_key(self) -> None:
        state = self.state
        further = state.reading.pages[1:]
        if state.choices.key is not None or further == state.further or not state.reading.shared_keys(state.draft.key):
            return
        state.further = further
        if state.suggested:
            state.suggested = await draft_site(self.pages, [], further, self._settings)
        await self._learn_picks()
        await self._read()
