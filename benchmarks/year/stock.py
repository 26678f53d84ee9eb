"""What is true of a site on each day, and the ordinary ways in which that changes."""

import random
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count

_WORDS = """amber birch cedar delta ember fjord grove harbour indigo juniper kestrel linen maple nickel otter pebble
quartz raven slate tundra umber velvet willow yarrow zephyr anvil basin copper dune""".split()  # noqa: SIM905
_THINGS = "lamp desk stool kettle blanket mirror clock basket shelf vase bench rug".split()  # noqa: SIM905
_TOWNS = "Leeds Derby Truro Perth Bangor Ely Hull Bath Wells Ripon Stoke Luton".split()  # noqa: SIM905
_LIKE_A_NOTICE = ("Scheduled maintenance", "Page not found", "Access denied", "Back soon", "Error 404", "Sign in")
FIRST_DAY = date(2025, 1, 1)


@dataclass
class Thing:
    code: str
    name: str
    price: float | None
    town: str
    posted: str
    state: str = "In stock"
    was: float | None = None
    rating: float | None = None


@dataclass(frozen=True)
class Pace:
    """Daily chances, for each thing."""

    arrival: float = 0.03
    departure: float = 0.03
    repricing: float = 0.05
    edits: bool = True
    """Whether things are renamed, sell out and go on sale."""


class Stock:
    def __init__(self, dice: random.Random, size: int, pace: Pace) -> None:
        self._dice, self._size, self._pace, self._codes = dice, size, pace, count(1000)
        self._day, self._sale_days = 0, 0
        self.things = [self._new() for _ in range(size)]
        """Newest first."""

    def next_day(self) -> None:
        dice, pace = self._dice, self._pace
        self._day += 1
        is_clearance = pace.edits and dice.random() < 0.01
        leaving = 0.3 if is_clearance and pace.departure < 0.3 else pace.departure * len(self.things) / self._size
        self.things = [thing for thing in self.things if pace.departure < 1 and dice.random() >= leaving]
        arrivals = sum(dice.random() < pace.arrival for _ in range(self._size))
        self.things[:0] = [self._new() for _ in range(max(arrivals, self._size * 2 // 3 - len(self.things)))]
        for thing in self.things:
            if thing.price and dice.random() < pace.repricing:
                thing.price = round(thing.price * dice.uniform(0.85, 1.15), 2)
            if pace.edits:
                self._edit(thing)
        if pace.edits:
            self._events()

    def _new(self) -> Thing:
        dice, code = self._dice, next(self._codes)
        posted = (FIRST_DAY + timedelta(self._day or -dice.randrange(200))).isoformat()
        rating = round(dice.uniform(2, 5), 1) if dice.random() < 0.6 else None
        return Thing(f"K{code}", self._name(), self._price(), dice.choice(_TOWNS), posted, rating=rating)

    def _name(self) -> str:
        dice = self._dice
        name = f"{' '.join(dice.sample(_WORDS, 2))} {dice.choice(_THINGS)}".capitalize()
        return f"{dice.choice(_LIKE_A_NOTICE)}: {name}" if dice.random() < 0.02 else name

    def _price(self) -> float:
        return round(self._dice.lognormvariate(3.3, 0.8), 2)

    def _edit(self, thing: Thing) -> None:
        dice = self._dice
        if dice.random() < 0.002:
            thing.name = self._name()
        if thing.state == "In stock" and dice.random() < 0.01:
            thing.state, thing.price = "Sold out", None if dice.random() < 0.3 else thing.price
        elif thing.state == "Sold out" and dice.random() < 0.15:
            thing.state, thing.price = "In stock", thing.price or self._price()
        if dice.random() < 0.01:
            thing.rating = round(dice.uniform(2, 5), 1)

    def _events(self) -> None:
        """A sale on everything, its end, and a day on which all shelves are filled."""
        dice = self._dice
        self._sale_days -= 1
        if self._sale_days == 0:
            for thing in self.things:
                thing.price, thing.was = thing.price and (thing.was or thing.price), None
        elif self._sale_days < 0 and dice.random() < 0.02:
            self._sale_days, kept = dice.randint(2, 14), dice.choice((0.9, 0.7, 0.5, 0.3))
            for thing in self.things:
                thing.was, thing.price = thing.price, thing.price and round(thing.price * kept, 2)
        if dice.random() < 0.02:
            for thing in self.things:
                thing.state, thing.price = "In stock", thing.price or self._price()
