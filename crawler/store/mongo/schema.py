"""The indexes of format 3."""

from crawler.items import Values
from crawler.store.mongo.driver import Database, IndexModel

_INDEXES = {
    "tasks": [
        IndexModel(["ledger", "run", "status", "host", "depth"]),
        IndexModel(["ledger", "run", "zone", "status", "depth"], partialFilterExpression={"zone": {"$exists": True}}),
        IndexModel(
            ["ledger", "run", "budget", "status", "depth"], partialFilterExpression={"budget": {"$exists": True}}
        ),
    ],
    "items": [
        IndexModel(["_site", "_order"]),
        IndexModel(["_site", "_waits", "_order"], partialFilterExpression={"_waits": True}),
        IndexModel(["_site", "_held", "_order"], partialFilterExpression={"_held": True}),
        IndexModel(["_site", "_kept_page"], partialFilterExpression={"_kept_page": {"$exists": True}}),
    ],
    "events": [
        IndexModel(["site", "seq"]),
        IndexModel(["site", "item_key", "seq"]),
        IndexModel(["site", "action", "seq"]),
        IndexModel(["site", "history", "seq"], partialFilterExpression={"history": True}),
        IndexModel(["time", "seq"], partialFilterExpression={"history": True}),
        IndexModel(["site", "kept_page", "seq"], partialFilterExpression={"kept_page": {"$exists": True}}),
        IndexModel(["site", "part_of"], partialFilterExpression={"part_of": {"$exists": True}}),
    ],
    "records": [IndexModel([("kind", 1), ("site", 1), ("time", -1)]), IndexModel(["site"])],
    "pages": [IndexModel(["site", "_order"]), IndexModel(["site", "body"])],
    "bodies": [IndexModel(["site", "dictionary"])],
}


def create_indexes(db: Database[Values]) -> None:
    for collection, indexes in _INDEXES.items():
        db[collection].create_indexes(indexes)
