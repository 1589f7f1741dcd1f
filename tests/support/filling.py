"""Makes a large store in seconds, by copying the rows of its only turn."""

import sqlite3
from contextlib import closing, contextmanager

from turnkeeper.config.home import STORE

SUMMARY = "Questions were asked and answered."


@contextmanager
def opened(folder):
    with closing(sqlite3.connect(folder / STORE)) as database, database:
        yield database
        assert not database.execute("PRAGMA foreign_key_check").fetchall()


def _copy(database, times, table, **changes):
    """In the changes, `n` is the copy's number, from 1, and `rows` is how many the table had."""
    names = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})") if name != "id"]
    values = ", ".join(changes.get(name, f'"{name}"') for name in names)
    database.execute(
        f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {times}), "
        f"size(rows) AS (SELECT count(*) FROM {table}) "
        f"INSERT INTO {table} (rowid, {', '.join(names)}) "
        f"SELECT {table}.rowid + n * rows, {values} FROM copies, size, {table} ORDER BY 1"
    )


def _copy_turn(database, times, where, number):
    ours = {**where, "turn_id": "turn_id + n"}
    _copy(database, times, "turns", **where)
    _copy(database, times, "messages", **ours, number=number, bundle=number, key="key || n", platform_id="'old' || n")
    _copy(database, times, "entries", **ours, number=number)
    _copy(database, times, "talk", **where, words="words || ' w' || n")
    _copy(database, times, "deliveries", **ours, platform_id="'answer' || n")
    message = "message" if where else "message + n"
    _copy(database, times, "events", **ours, number=number, message=message, delivery_id="delivery_id + n")


def idle_conversations(database, count):
    """Each with its own person, and one answered turn."""
    where = dict.fromkeys(("conversation_id", "session_id", "person_id", "initiator_id", "sender_id"), "1 + n")
    _copy(database, count, "people")
    _copy(database, count, "identities", **where, platform_id="1000000 + n")
    _copy(database, count, "conversations", **where, chat="1000000 + n")
    _copy(database, count, "sessions", **where)
    _copy_turn(database, count, where | {"place": "'p' || (1 + n)"}, "number")


def long_session(database, entries):
    """With the messages, deliveries and events that go with them."""
    _copy_turn(database, entries // 2, {}, "number + n * rows")
    database.execute("UPDATE sessions SET last_entry = (SELECT max(number) FROM entries)")
    database.execute(
        "UPDATE conversations SET last_message = (SELECT max(number) FROM messages), "
        "last_event = (SELECT max(number) FROM events)"
    )


def summarise(database):
    database.execute(
        "UPDATE sessions SET view = json_set(view, '$.summary', ?, '$.through', last_entry) WHERE id = 1", [SUMMARY]
    )
