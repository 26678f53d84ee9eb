"""Counts the traits of the values that a run would store, field by field."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field

from crawler.changes.page_facts import facts_of
from crawler.health.columns import ENOUGH, Column, Kind, identity, kind_of
from crawler.health.profile import Profile
from crawler.health.traits import EMPTY, TRAITS, Counting, Trait, Value
from crawler.health.updates import Update
from crawler.items import StoredItem, Values, is_empty
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store

MOST_LISTED = 1000
"""Items with one trait, since their keys are part of the run's record. More than that hold their whole field."""
_SAMPLED_ITEMS = 60
_MOST_GROUPS = 2000


@dataclass
class _Group:
    count: int = 0
    values: list[Value] = field(default_factory=list)
    old_values: set[Hashable] = field(default_factory=set)


class Tally:
    """The values of one field that have one trait."""

    def __init__(self) -> None:
        self._groups: dict[Hashable, _Group] = {}

    def add(self, way: Hashable, value: Value) -> None:
        if way not in self._groups and len(self._groups) >= _MOST_GROUPS:
            return
        group = self._groups.setdefault(way, _Group())
        group.count += 1
        if group.count <= MOST_LISTED:
            group.values.append(value)
            group.old_values.add(value.update.key if is_empty(value.old) else identity(value.old))

    def counted(self, counting: Counting) -> tuple[int, list[Value]]:
        """How many count, and some of them."""
        groups = list(self._groups.values())
        if counting is Counting.ALIKE:
            groups = [group for group in groups if len(group.old_values) > 1]
        count = len(groups) if counting is Counting.DISTINCT else sum(group.count for group in groups)
        return count, [value for group in groups for value in group.values]


@dataclass
class FieldSurvey:
    page: str
    """The page type that declares the field."""
    name: str
    usual: Column
    is_edited: bool
    tallies: dict[tuple[Trait, bool], Tally] = field(default_factory=lambda: defaultdict(Tally))
    """By trait, and by whether the values are the first of their items."""
    first_values: int = 0
    """Of new items, and of those that had none."""
    item_pages: set[str] = field(default_factory=set)
    """The page types whose items have it."""


class Survey:
    def __init__(self, store: Store, plan: Plan, run: Run, profile: Profile) -> None:
        self._store = store
        self._plan = plan
        self._run = run
        self._profile = profile
        self.fields: dict[tuple[str, str], FieldSurvey] = {}
        self._samples: dict[str, list[StoredItem]] = {}
        self._columns: dict[str, dict[str, Column]] = {}
        self._paired: Counter[str] = Counter()
        self._recent: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_SAMPLED_ITEMS))

    def add(self, update: Update) -> list[tuple[FieldSurvey, Value]]:
        """Counts an item's new values, and gives them."""
        self._recent[update.page].append(update.key)
        self._paired[update.page] += bool(update.replaces)
        update.is_hollow = self._is_hollow(update)
        added = []
        for name, new in update.new.items():
            if name in self._plan.file_fields or name in self._plan.volatile_fields:
                continue
            surveyed = self.field(update.page, name)
            value = Value(update.old.get(name), new, kind_of(new), surveyed.usual, update, name)
            is_first = is_empty(value.old)
            surveyed.first_values += is_first
            for trait in TRAITS:
                if (trait.outlasts_edit or not surveyed.is_edited) and (way := trait.test(value)):
                    surveyed.tallies[trait, is_first and trait is not EMPTY].add(way, value)
            added.append((surveyed, value))
        return added

    def field(self, item_page: str, name: str) -> FieldSurvey:
        facts = facts_of(self._plan, item_page)
        owner = facts.owners.get(name, item_page)
        if (owner, name) not in self.fields:
            usual = self.columns(item_page).get(name) or Column([])
            is_edited = name in self._profile.page(item_page).edited(facts.definitions)
            self.fields[owner, name] = FieldSurvey(owner, name, usual, is_edited)
        self.fields[owner, name].item_pages.add(item_page)
        return self.fields[owner, name]

    @property
    def has_updates(self) -> bool:
        return any(self._recent.values())

    def declare(self, page: str, name: str) -> None:
        """Adds a field that may have no new value, so that its empty rows are judged too."""
        if (page, name) not in self.fields and name not in self._plan.volatile_fields:
            self.fields[page, name] = FieldSurvey(page, name, Column([]), is_edited=False)

    def usual_page(self, page: str) -> str:
        """The kept page of the last earlier item that has nothing held."""
        earlier = (item for item in reversed(self._sample(page)) if item.tracking.created_in != self._run.id)
        return next((item.kept_page for item in earlier if item.kept_page and not item.tracking.is_judged), "")

    def items_read(self, surveyed: FieldSurvey) -> int:
        counts = self._run.counts
        return sum(counts.get(f"{fate}/{page}", 0) for page in surveyed.item_pages for fate in ("new", "known"))

    def known_items(self, surveyed: FieldSurvey) -> int:
        """The items with that field that the run read, and that had values before."""
        return sum(self._run.counts.get(f"known/{page}", 0) + self._paired[page] for page in surveyed.item_pages)

    def columns(self, page: str) -> dict[str, Column]:
        """Stored values are still the old ones, since no change is applied before the verdict."""
        if page not in self._columns:
            earlier = [item.values for item in self._sample(page) if item.tracking.created_in != self._run.id]
            columns = self._columns[page] = _columns_of(earlier, self._profile.page(page).site_names)
            for column in columns.values():
                column.neighbours = [other for other in columns.values() if other is not column]
        return self._columns[page]

    def learn(self, page: str, held: set[str]) -> None:
        """Notes which items to compare with next time, and which fields tell them apart."""
        known = self._profile.page(page)
        facts = facts_of(self._plan, page)
        is_current = known.varied is not None and known.definitions == facts.definitions
        if is_current and not self._recent[page]:
            return
        items = [item.values for item in self._sample(page)]
        columns = {name: column for name, column in _columns_of(items, []).items() if facts.content_of([name])}
        if not held or known.varied is None:
            varied = [name for name, column in columns.items() if column.is_varied]
            full = [name for name, column in columns.items() if column.filled_share == 1 and name not in varied]
            together = Column([[values[name] for name in full] for values in items])
            known.varied = varied if len(items) >= 3 else None
            known.varied_together = full if together.is_varied and len(items) >= ENOUGH else []
        known.keys = list(dict.fromkeys([*known.keys, *self._recent[page]]))[-_SAMPLED_ITEMS:]
        unproven = {name: known.definitions.get(name, "") for name in held if known.definitions}
        known.definitions = dict(facts.definitions) | unproven

    def _sample(self, page: str) -> list[StoredItem]:
        """The first items that are live, and those that changed last."""
        if page not in self._samples:
            site = self._run.site
            first = self._store.find_items(site, limit=_SAMPLED_ITEMS, page=page, gone=False)
            recent = self._store.get_items(site, self._profile.page(page).keys)
            items = {item.key: item for item in first} | recent
            self._samples[page] = [item for item in items.values() if not item.is_held]
        return self._samples[page]

    def _is_hollow(self, update: Update) -> bool:
        if update.old or not update.is_from_unusual_page or not facts_of(self._plan, update.page).is_open_ended:
            return False
        columns = self.columns(update.page)
        most = max((len(column.values) for column in columns.values()), default=0)
        expected = {name for name, column in columns.items() if len(column.values) >= max(ENOUGH, 0.9 * most)}
        filled = {name for name, value in update.new.items() if not is_empty(value)}
        # Any page has its own URL, which a spider often makes a field.
        said = [name for name in filled if kind_of(update.new[name]) is not Kind.LINK]
        return filled <= expected and len(expected - filled) > max(1, len(said))


def _columns_of(items: list[Values], site_names: list[str]) -> dict[str, Column]:
    names = dict.fromkeys(name for values in items for name in values)
    return {name: Column([values.get(name) for values in items], site_names) for name in names}
