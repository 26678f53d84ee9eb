"""The tables of format 3."""

_TASKS_BY_BUDGET = """
CREATE INDEX tasks_by_budget ON tasks (ledger, run, budget, status, depth, seq, note) WHERE budget IS NOT NULL"""

_ADD_TO_TOTALS = """
INSERT INTO item_totals SELECT {row}.site, {row}.page, {sign}, {sign} * ({row}.gone_time IS NOT NULL)
WHERE NOT {row}.held
ON CONFLICT (site, page) DO UPDATE SET stored = stored + excluded.stored, gone = gone + excluded.gone;"""
_COUNT_NEW = _ADD_TO_TOTALS.format(row="new", sign=1)
_UNCOUNT_OLD = _ADD_TO_TOTALS.format(row="old", sign=-1)

_IN_EVERY_FORMAT = (
    """CREATE TABLE tasks (
        seq INTEGER PRIMARY KEY, ledger TEXT NOT NULL, id TEXT NOT NULL, run TEXT, status INTEGER, note TEXT,
        host TEXT, depth INTEGER, zone TEXT, budget TEXT, owner TEXT, task TEXT NOT NULL, UNIQUE (ledger, id))""",
    "CREATE INDEX tasks_by_host ON tasks (ledger, run, status, host, depth)",
    "CREATE INDEX tasks_by_zone ON tasks (ledger, run, zone, status, depth) WHERE zone IS NOT NULL",
    """CREATE TABLE items (
        seq INTEGER PRIMARY KEY, site TEXT NOT NULL, key TEXT NOT NULL, page TEXT, url TEXT, create_time INTEGER,
        update_time INTEGER, change_time INTEGER, gone_time INTEGER, event_time INTEGER,
        held INTEGER NOT NULL DEFAULT 0, kept_page TEXT, task TEXT, seen TEXT, start TEXT, tracking TEXT,
        pending TEXT, data TEXT NOT NULL, UNIQUE (site, key))""",
    "CREATE INDEX items_pending ON items (site) WHERE pending IS NOT NULL",
    """CREATE TABLE records (
        kind TEXT, site TEXT, key TEXT, time INTEGER, record TEXT NOT NULL, PRIMARY KEY (kind, site, key))""",
)

NEW_IN_FORMAT_2 = (
    _TASKS_BY_BUDGET,
    "CREATE INDEX items_in_order ON items (site, held)",
    "CREATE INDEX items_by_kept_page ON items (site, kept_page) WHERE kept_page IS NOT NULL",
    "CREATE INDEX records_by_time ON records (kind, site, time)",
    """CREATE TABLE item_totals (
        site TEXT, page TEXT, stored INTEGER, gone INTEGER, PRIMARY KEY (site, page)) WITHOUT ROWID""",
    """CREATE TABLE pages (
        seq INTEGER PRIMARY KEY, site TEXT NOT NULL, id TEXT NOT NULL, page TEXT, body TEXT, first_time INTEGER,
        time INTEGER, record TEXT NOT NULL, UNIQUE (site, id))""",
    "CREATE INDEX pages_in_order ON pages (site)",
    "CREATE INDEX pages_by_body ON pages (site, body)",
    """CREATE TABLE bodies (
        seq INTEGER PRIMARY KEY, site TEXT NOT NULL, hash TEXT NOT NULL, dictionary TEXT, data BLOB NOT NULL,
        UNIQUE (site, hash))""",
    "CREATE INDEX bodies_by_dictionary ON bodies (site, dictionary)",
)

NEW_IN_FORMAT_3 = (
    f"CREATE TRIGGER item_added AFTER INSERT ON items BEGIN {_COUNT_NEW} END",
    f"CREATE TRIGGER item_deleted AFTER DELETE ON items BEGIN {_UNCOUNT_OLD} END",
    f"""CREATE TRIGGER item_updated AFTER UPDATE ON items
        WHEN (old.site, old.page, old.gone_time, old.held) IS NOT (new.site, new.page, new.gone_time, new.held)
        BEGIN {_UNCOUNT_OLD} {_COUNT_NEW} END""",
    """CREATE TABLE events (
        site TEXT NOT NULL, seq INTEGER NOT NULL, time INTEGER, action TEXT, kind TEXT, undo INTEGER,
        history INTEGER, kept_page TEXT, item_key TEXT, event TEXT NOT NULL)""",
    "CREATE UNIQUE INDEX events_in_order ON events (site, seq)",
    "CREATE INDEX events_by_key ON events (site, item_key, seq)",
    "CREATE INDEX events_by_action ON events (site, action, seq)",
    "CREATE INDEX events_by_kept_page ON events (site, kept_page, seq) WHERE kept_page IS NOT NULL",
    "CREATE INDEX events_history ON events (site, seq) WHERE history",
    "CREATE INDEX events_history_by_time ON events (time) WHERE history",
    "CREATE TABLE last_events (site TEXT PRIMARY KEY, seq INTEGER) WITHOUT ROWID",
)

CREATE = (*_IN_EVERY_FORMAT, *NEW_IN_FORMAT_2, *NEW_IN_FORMAT_3)
