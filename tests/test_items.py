from collections import deque
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum

import pytest
import scrapy

from crawler.items import storable


class Colour(Enum):
    RED = "red"


class Offer(scrapy.Item):
    size = scrapy.Field()


@dataclass
class Size:
    colour: Colour


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ({"offers": [Offer(size=Size(Colour.RED))]}, {"offers": [{"size": {"colour": "red"}}]}),
        (deque([1, 2]), [1, 2]),
        ({"a": 1}.keys(), ["a"]),
        (map(str.strip, [" a "]), ["a"]),
        (frozenset("cab"), ["a", "b", "c"]),
        (Decimal("0.10"), "0.10"),
    ],
)
def test_a_spiders_values_are_stored_as_data_and_not_as_their_repr(value, stored):
    assert storable(value) == stored
