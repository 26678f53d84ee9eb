"""The tables of format 2, and the way there from format 1."""

_TASKS_BY_BUDGET = """
CREATE INDEX tasks_by_budget ON tasks (ledger, run, budget, status, depth, seq, note) WHERE budget IS NOT NULL"""

_ADD_TO_TOTALS = """
INSERT INTO item_totals SELECT {row}.site, {row}.page, {sign}, {sign} * ({row}.gone_time IS NOT NULL)
WHERE NOT {row}.held ON CONFLICT DO UPDATE SET stored = stored + excluded.stored, gone = gone + excluded.gone;"""
_COUNT_NEW, _UNCOUNT_OLD = _ADD_TO_TOTALS.format(row="new", sign=1), _ADD_TO_TOTALS.format(row="old", sign=-1)

_NEW_IN_FORMAT_2 = (
    _TASKS_BY_BUDGET,
    "CREATE INDEX items_in_order ON items (site, held)",
    "CREATE INDEX items_by_kept_page ON items (site, kept_page) WHERE kept_page IS NOT NULL",
    "CREATE INDEX changes_by_key ON changes (site, key)",
    "CREATE INDEX changes_by_run ON changes (site, run)",
    "CREATE INDEX changes_by_time ON changes (time)",
    "CREATE INDEX records_by_time ON records (kind, site, time)",
    """CREATE TABLE item_totals (
        site TEXT, page TEXT, stored INTEGER, gone INTEGER, PRIMARY KEY (site, page)) WITHOUT ROWID""",
    f"CREATE TRIGGER item_added AFTER INSERT ON items BEGIN {_COUNT_NEW} END",
    f"CREATE TRIGGER item_deleted AFTER DELETE ON items BEGIN {_UNCOUNT_OLD} END",
    f"""CREATE TRIGGER item_updated AFTER UPDATE ON items
        WHEN (old.site, old.page, old.gone_time, old.held) IS NOT (new.site, new.page, new.gone_time, new.held)
        BEGIN {_UNCOUNT_OLD} {_COUNT_NEW} END""",
    """CREATE TABLE pages (
        seq INTEGER PRIMARY KEY, site TEXT NOT NULL, id TEXT NOT NULL, page TEXT, body TEXT, first_time INTEGER,
        time INTEGER, record TEXT NOT NULL, UNIQUE (site, id))""",
    "CREATE INDEX pages_in_order ON pages (site)",
    "CREATE INDEX pages_by_body ON pages (site, body)",
    """CREATE TABLE bodies (
        seq INTEGER PRIMARY KEY, site TEXT NOT NULL, hash TEXT NOT NULL, dictionary TEXT, data BLOB NOT NULL,
        UNIQUE (site, hash))""",
    "CREATE INDEX bodies_by_dictionary ON bodies (site, dictionary)",
    "CREATE TABLE journal (seq INTEGER PRIMARY KEY, site TEXT NOT NULL, action TEXT, time INTEGER, data BLOB)",
    "CREATE INDEX journal_in_order ON journal (site, seq, action)",
)

CREATE = (
    """CREATE TABLE tasks (
        seq INTEGER PRIMARY KEY, ledger TEXT NOT NULL, id TEXT NOT NULL, run TEXT, status INTEGER, note TEXT,
        host TEXT, depth INTEGER, zone TEXT, budget TEXT, owner TEXT, task TEXT NOT NULL, UNIQUE (ledger, id))""",
    "CREATE INDEX tasks_by_host ON tasks (ledger, run, status, host, depth)",
    "CREATE INDEX tasks_by_zone ON tasks (ledger, run, zone, status, depth) WHERE zone IS NOT NULL",
    """CREATE TABLE items (
        seq INTEGER PRIMARY KEY, site TEXT NOT NULL, key TEXT NOT NULL, page TEXT, url TEXT, create_time INTEGER,
        update_time INTEGER, change_time INTEGER, gone_time INTEGER, return_time INTEGER,
        held INTEGER NOT NULL DEFAULT 0, kept_page TEXT, task TEXT, seen TEXT, start TEXT, tracking TEXT,
        pending TEXT, data TEXT NOT NULL, UNIQUE (site, key))""",
    "CREATE INDEX items_pending ON items (site) WHERE pending IS NOT NULL",
    """CREATE TABLE changes (
        seq INTEGER PRIMARY KEY, site TEXT NOT NULL, id TEXT NOT NULL UNIQUE, page TEXT, time INTEGER, key TEXT,
        run TEXT, change TEXT NOT NULL)""",
    "CREATE INDEX changes_in_order ON changes (site)",
    """CREATE TABLE records (
        kind TEXT, site TEXT, key TEXT, time INTEGER, record TEXT NOT NULL, PRIMARY KEY (kind, site, key))""",
    *_NEW_IN_FORMAT_2,
)

MIGRATE_FROM_1 = (
    "DROP INDEX tasks_by_budget",
    "DROP INDEX items_in_order",
    "ALTER TABLE items ADD return_time INTEGER",
    "ALTER TABLE items ADD held INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE items ADD kept_page TEXT",
    "ALTER TABLE items ADD tracking TEXT",
    "ALTER TABLE changes ADD key TEXT",
    "ALTER TABLE changes ADD run TEXT",
    "UPDATE changes SET key = json_extract(change, '$.key'), run = ''",
    "ALTER TABLE records ADD time INTEGER",
    "UPDATE records SET time = ifnull(json_extract(record, '$.update_time'), 0)",
    *_NEW_IN_FORMAT_2,
    "INSERT INTO item_totals SELECT site, page, count(*), count(gone_time) FROM items GROUP BY site, page",
)
