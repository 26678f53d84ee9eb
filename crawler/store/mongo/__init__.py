"""The store in a MongoDB database."""

from collections.abc import Callable
from functools import partial

from crawler.items import Values
from crawler.store import Store
from crawler.store.base import BATCH, for_a_moment
from crawler.store.mongo import schema
from crawler.store.mongo.connection import FENCE
from crawler.store.mongo.driver import MongoClient, ReplaceOne
from crawler.store.mongo.items import MongoItems
from crawler.store.mongo.pages import MongoPages
from crawler.store.mongo.records import MongoRecords
from crawler.store.mongo.tasks import MongoTasks

__all__ = ["MongoClient", "MongoStore"]
_NAMED_BY_SITE = {"tasks": "site", "items": "_site", "pages": "site", "bodies": "site"}
"""Collections whose ids begin with the site's name, and the field that has it too."""
_OTHERS = {"journal": "site", "changes": "_site"}


class MongoStore(MongoTasks, MongoItems, MongoPages, MongoRecords, Store):
    def __init__(self, url: str, create: bool, patience: float) -> None:
        super().__init__(url, patience)
        try:
            self._patiently(self._connect)
            self._patiently(lambda: schema.prepare(self._db, self.address, self.now, create))
        except BaseException:
            self.close()
            raise

    def sites(self) -> list[str]:
        return sorted({*self._distinct("records", "site", {}), *self._distinct("items", "_site", {})})

    def rename_some(self, site: str, new_name: str) -> bool:
        steps: list[Callable[[], int]] = [partial(self._rename_batch, name, site, new_name) for name in _NAMED_BY_SITE]
        steps += [
            partial(self._update_batch, name, {field: site}, {field: new_name}) for name, field in _OTHERS.items()
        ]
        self._forget_totals(new_name)
        return for_a_moment(lambda: any(step() for step in steps))

    def delete_some(self, site: str) -> bool:
        queries = [(name, {field: site}) for name, field in _OTHERS.items()]
        queries += [(name, _ids_of(site)) for name in _NAMED_BY_SITE]
        return for_a_moment(lambda: any(self._delete_batch(name, query) for name, query in queries))

    def _rename_batch(self, collection: str, site: str, new_name: str) -> bool:
        """An id cannot be changed, so documents are written anew before the old ones go."""
        documents = self._first_batch(collection, _ids_of(site), [("_id", 1)], BATCH)
        ids = [document["_id"] for document in documents]
        for document in documents:
            document.pop(FENCE, None)
            document[_NAMED_BY_SITE[collection]] = new_name
            for name in ("_id", "ledger") if collection == "tasks" else ("_id",):
                document[name] = new_name + document[name][len(site) :]
        self._bulk_write(collection, [ReplaceOne({"_id": one["_id"]}, one, upsert=True) for one in documents])
        self._delete(collection, ids)
        return bool(ids)


def _ids_of(site: str) -> Values:
    return {"_id": {"$gte": f"{site}/", "$lt": f"{site}0"}}  # "0" follows "/"
