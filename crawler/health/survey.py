"""Counts the traits of the values that a run would store, field by field, and looks up their places."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

from crawler.changes.page_facts import facts_of
from crawler.health.columns import ENOUGH, Column, Kind, identity, kind_of
from crawler.health.places import Move
from crawler.health.profile import FieldProfile, Profile
from crawler.health.sources import Sources
from crawler.health.traits import MOVED, TRAITS, Counting, Trait, Value
from crawler.health.updates import MOST_LISTED, Update
from crawler.items import StoredItem, Values, is_empty
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store

LOOKED_AT = 10
"""How many of a field's new items, or of its emptied ones, have their pages opened."""
_SAMPLED_ITEMS = 60


@dataclass
class FieldSurvey:
    page: str
    """The page type that declares the field."""
    name: str
    history: FieldProfile
    usual: Column
    is_edited: bool = False
    is_key: bool = False
    sound_page: str = ""
    """The kept page of an earlier item, which stands for the old page of a new one."""
    read: int = 0
    known: int = 0
    """The items with this field that the run read, and those of them that had values before."""
    new_items: int = 0
    first_values: int = 0
    """Of new items, and of those that had none."""
    examples: list[Value] = field(default_factory=list)
    moves: dict[str, tuple[Move | None, Value]] = field(default_factory=dict)
    """By item, where a value's place has changed or is not known."""
    _counts: Counter[tuple[Trait, bool]] = field(default_factory=Counter)
    _values: dict[tuple[Trait, bool], list[tuple[Hashable, Value]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, value: Value) -> None:
        is_first = is_empty(value.old)
        self.first_values += is_first and not is_empty(value.new)
        self.new_items += not value.update.old
        if len(self.examples) < LOOKED_AT:
            self.examples.append(value)
        for trait in TRAITS:
            if (trait.outlasts_edit or not self.is_edited) and (way := trait.test(value)):
                self._counts[trait, is_first] += 1
                if self._counts[trait, is_first] <= MOST_LISTED:
                    self._values[trait, is_first].append((way, value))

    def counted(self, trait: Trait, is_first: bool) -> tuple[int, list[Value]]:
        """How many values have a trait, and some of them."""
        found = self._values[trait, is_first]
        old_values = defaultdict(set)
        for way, value in found:
            old_values[way].add(value.update.key if is_first else identity(value.old))
        if trait.counting is Counting.ALIKE and found:
            commonest = max(old_values, key=lambda way: len(old_values[way]))
            values = [value for way, value in found if way == commonest and len(old_values[way]) > 1]
        else:
            values = [value for _, value in found]
        count = len(old_values) if trait.counting is Counting.DISTINCT else len(values)
        return count * self._counts[trait, is_first] // max(1, len(found)), values


class Survey:
    def __init__(self, store: Store, plan: Plan, run: Run, profile: Profile, sources: Sources) -> None:
        self._store = store
        self._plan = plan
        self._run = run
        self._profile = profile
        self._sources = sources
        self._fields: dict[tuple[str, str], FieldSurvey] = {}
        self._samples: dict[str, list[StoredItem]] = {}
        self._columns: dict[str, dict[str, Column]] = {}
        self.updated: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_SAMPLED_ITEMS))
        """By page type, the keys of the last new and changed items."""

    def add(self, update: Update) -> None:
        self.updated[update.page].append(update.key)
        update.is_hollow = self._is_hollow(update)
        for name in update.old if update.replaces else ():
            self._field(update.page, name).known += 1
        for name, new in update.new.items():
            if name not in self._plan.file_fields and name not in self._plan.volatile_fields:
                surveyed = self._field(update.page, name)
                value = Value(update.old.get(name), new, kind_of(new), surveyed.usual, update, name)
                surveyed.add(value)
                self._look_up(surveyed, value)

    def fields(self) -> list[FieldSurvey]:
        """With those that have no new value, so that their empty rows are judged too."""
        for page, names in self._run.fields.items():
            for name in names if self._run.counts.get(f"rows/{page}") else ():
                self._fields.setdefault(
                    (page, name), FieldSurvey(page, name, self._profile.field(page, name), Column([]))
                )
        return list(self._fields.values())

    def learn(self, page: str, held: set[str]) -> None:
        """Notes which items to compare with next time, and which fields tell them apart."""
        known = self._profile.page(page)
        facts = facts_of(self._plan, page)
        if known.varied is not None and known.definitions == facts.definitions and not self.updated[page]:
            return
        items = [item.values for item in self._sample(page)]
        columns = {name: column for name, column in _columns_of(items, []).items() if facts.content_of([name])}
        if not held or known.varied is None:
            varied = [name for name, column in columns.items() if column.is_varied]
            full = [name for name, column in columns.items() if column.filled_share == 1 and name not in varied]
            together = Column([[values[name] for name in full] for values in items])
            known.varied = varied if len(items) >= 3 else None
            known.varied_together = full if together.is_varied and len(items) >= ENOUGH else []
        # New items lack a field that is held, and in a list that is new every day they would soon be the whole sample.
        sound = [item.key for item in self._earlier(page) if not item.tracking.is_judged]
        known.keys = list(dict.fromkeys([*known.keys, *(sound if held else self.updated[page])]))[-_SAMPLED_ITEMS:]
        unproven = {name: known.definitions.get(name, "") for name in held if known.definitions}
        known.definitions = dict(facts.definitions) | unproven

    def _look_up(self, surveyed: FieldSurvey, value: Value) -> None:
        """Where no page is kept, values from pages that are built otherwise than before count as moved."""
        is_passed_over = surveyed.new_items > LOOKED_AT and not value.update.old
        if surveyed.is_edited or is_empty(value.new) or is_passed_over or len(surveyed.moves) >= MOST_LISTED:
            return
        hold = surveyed.history.holds.get(MOVED.name)
        since = min((one.since for one in surveyed.history.holds.values()), default=self._run.start_time)
        move = self._sources.move_of(surveyed.page, value, since, (hold or surveyed).sound_page)
        if move is None and hold and value.update.key in hold.keys:  # its old page has been pruned since
            move = Move.DISPLACED
        elif move is None and value.update.is_from_unusual_page:
            move = Move.ELSEWHERE
        if move is not Move.NONE:
            surveyed.moves[value.update.key] = move, value

    def _field(self, item_page: str, name: str) -> FieldSurvey:
        facts = facts_of(self._plan, item_page)
        owner = facts.owners.get(name, item_page)
        if (owner, name) not in self._fields:
            usual = self._usual(item_page).get(name) or Column([])
            surveyed = self._fields[owner, name] = FieldSurvey(owner, name, self._profile.field(owner, name), usual)
            surveyed.is_key = facts.is_keyed_by(name)
            surveyed.is_edited = name in self._profile.page(item_page).edited(facts.definitions)
            sound = (item.kept_page for item in reversed(self._earlier(item_page)) if not item.tracking.is_judged)
            surveyed.sound_page = next(sound, "")
            surveyed.known = self._run.counts.get(f"known/{item_page}", 0)
            surveyed.read = surveyed.known + self._run.counts.get(f"new/{item_page}", 0)
        return self._fields[owner, name]

    def _usual(self, page: str) -> dict[str, Column]:
        """Stored values are still the old ones, since no change is applied before the verdict."""
        if page not in self._columns:
            earlier = [item.values for item in self._earlier(page)]
            self._columns[page] = _columns_of(earlier, self._profile.page(page).site_names)
        return self._columns[page]

    def _earlier(self, page: str) -> list[StoredItem]:
        return [item for item in self._sample(page) if item.tracking.created_in != self._run.id]

    def _sample(self, page: str) -> list[StoredItem]:
        """Live items from both ends of the store, since a list may be sorted, and those that changed last."""
        if page not in self._samples:
            find = partial(self._store.find_items, self._run.site, limit=_SAMPLED_ITEMS, page=page, gone=False)
            new = self._run.counts.get(f"new/{page}", 0)
            last = find(offset=new, descending=True) if self._profile.time else []
            recent = self._store.get_items(self._run.site, self._profile.page(page).keys)
            items = {item.key: item for item in (*find(), *last)} | recent
            self._samples[page] = [item for item in items.values() if not item.is_held]
        return self._samples[page]

    def _is_hollow(self, update: Update) -> bool:
        if update.old or not update.is_from_unusual_page or not facts_of(self._plan, update.page).is_open_ended:
            return False
        columns = self._usual(update.page)
        most = max((len(column.values) for column in columns.values()), default=0)
        expected = {name for name, column in columns.items() if len(column.values) >= max(ENOUGH, 0.9 * most)}
        filled = {name for name, value in update.new.items() if not is_empty(value)}
        # Any page has its own URL, which a spider often makes a field.
        said = [name for name in filled if kind_of(update.new[name]) is not Kind.LINK]
        return filled <= expected and len(expected - filled) > max(1, len(said))


def _columns_of(items: list[Values], site_names: list[str]) -> dict[str, Column]:
    names = dict.fromkeys(name for values in items for name in values)
    columns = {name: Column([values.get(name) for values in items], site_names) for name in names}
    for column in columns.values():
        column.neighbours = [other for other in columns.values() if other is not column]
    return columns
