"""What the practice shop sells, and where."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    price: float
    stock: int
    added: date
    tags: tuple[str, ...]
    colour: str
    description: str

    @property
    def path(self) -> str:
        return f"/products/{self.sku.lower()}"


PRODUCTS = (
    Product("P-101", "Boston Fern", 18.5, 14, date(2025, 1, 9), ("shade", "pet-safe"), "seagreen",
            "Arching fronds for a bathroom shelf. Keep the soil damp."),
    Product("P-102", "Barrel Cactus", 12.0, 31, date(2025, 1, 23), ("sun", "easy"), "olivedrab",
            "Wants a bright window and a drink once a month."),
    Product("P-103", "Moth Orchid", 27.95, 6, date(2025, 2, 4), ("flowers", "pet-safe"), "orchid",
            "Flowers for three months, rests, and starts again."),
    Product("P-104", "Kentia Palm", 89.0, 3, date(2025, 2, 18), ("shade", "large"), "teal",
            "As tall as a door, and content in a dim corner."),
    Product("P-105", "Meyer Lemon", 54.5, 0, date(2025, 3, 3), ("sun", "edible"), "gold",
            "Scented blossom in spring and sweet fruit in winter."),
    Product("P-106", "Genovese Basil", 4.25, 48, date(2025, 3, 21), ("sun", "edible"), "limegreen",
            "Pinch out the tips and it grows twice as bushy."),
    Product("P-107", "Dwarf Sunflower", 6.75, 22, date(2025, 4, 7), ("sun", "flowers"), "orange",
            "A whole summer in a pot that fits a balcony rail."),
    Product("P-108", "Jalapeño Pepper", 7.5, 17, date(2025, 4, 25), ("sun", "edible"), "orangered",
            "Pick them green for crunch or red for heat."),
    Product("P-109", "Red Hibiscus", 32.0, 9, date(2025, 5, 12), ("flowers",), "crimson",
            "Each flower lasts a day, and there is always another."),
    Product("P-110", "Alpine Strawberry", 5.95, 26, date(2025, 5, 30), ("edible", "easy"), "tomato",
            "Tiny, fragrant berries from June to the first frost."),
    Product("P-111", "Lucky Bamboo", 9.99, 40, date(2025, 6, 16), ("shade", "easy"), "yellowgreen",
            "Grows in a glass of water and asks for little else."),
    Product("P-112", "Juniper Bonsai", 1250.0, 1, date(2025, 7, 2), ("sun", "rare"), "darkgreen",
            "Forty years old and a foot high. Lives outdoors."),
)  # fmt: skip

STORES = (
    {"id": 1, "address": {"city": "Portland", "country": "US"}, "hours": {"opens": "09:00"}, "delivers": True},
    {"id": 2, "address": {"city": "Montréal", "country": "CA"}, "hours": {"opens": "10:00"}, "delivers": False},
    {"id": 3, "address": {"city": "Santa Fe", "country": "US"}, "hours": {"opens": "08:30"}, "delivers": True},
)
