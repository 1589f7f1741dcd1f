"""What the built-in agent's tools need: permits, schedules, whose a conversation is, token counts, and search."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

from turnkeeper.store.db.search_index import words

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
BATCH = 1000
INDEXED_CHARS = 20_000


def upgrade() -> None:
    _columns()
    _tables()
    for name, table, column, where in (
        ("linked_people", "people", "same_as", "same_as IS NOT NULL"),
        ("conversations_of_people", "conversations", "person_id", "person_id IS NOT NULL"),
        ("asked_approvals", "approvals", "origin_id", "closed_at IS NULL"),
        ("schedules_by_time", "schedules", "due_at", "ended_at IS NULL"),
        ("schedules_of_conversations", "schedules", "conversation_id", "ended_at IS NULL"),
    ):
        op.create_index(name, table, [column], sqlite_where=sa.text(where), postgresql_where=sa.text(where))
    op.create_index("turns_by_initiator", "turns", ["initiator_id", "opened_at"])
    op.create_index("turns_by_session", "turns", ["session_id"])
    op.create_index("memories_by_owner", "memories", ["person_id", "conversation_id"])
    op.execute(
        "UPDATE conversations SET person_id = "
        "(SELECT min(sender_id) FROM messages WHERE conversation_id = conversations.id) WHERE private"
    )
    if op.get_bind().dialect.name == "postgresql":  # no store there is older than this
        op.execute("CREATE TABLE talk (rowid bigint PRIMARY KEY, place text NOT NULL, words tsvector NOT NULL)")
        op.execute("CREATE INDEX talk_by_words ON talk USING gin (words)")
        op.execute("CREATE INDEX talk_by_place ON talk (place, rowid)")
    else:
        op.execute(
            "CREATE VIRTUAL TABLE talk USING fts5(place, words, tokenize = 'porter unicode61 remove_diacritics 2')"
        )
        _read_the_record()


def _columns() -> None:
    def added(name: str, kind: Any, default: str) -> sa.Column[Any]:
        return sa.Column(name, kind, nullable=False, server_default=default)

    new: dict[str, list[sa.Column[Any]]] = {
        "people": [sa.Column("vouched", sa.Text), sa.Column("same_as", ID), added("zone", sa.Text, "")],
        "conversations": [sa.Column("person_id", ID)],
        "sessions": [added("preamble", sa.Text, ""), added("audience", sa.Text, "")],
        "messages": [sa.Column("schedule_id", ID)],
        "turns": [
            sa.Column("schedule_id", ID),
            sa.Column("approval_id", ID),
            added("failures", sa.Text, "{}"),
            *(added(name, sa.Integer, "0") for name in ("read", "cached", "written")),
        ],
    }
    for table, columns in new.items():
        for column in columns:
            op.add_column(table, column)


def _tables() -> None:
    def create(table: str, *columns: sa.Column[Any], **references: str) -> None:
        op.create_table(
            table,
            sa.Column("id", ID, nullable=False),
            *(sa.Column(name, ID, nullable=False) for name in references),
            *columns,
            *(
                sa.ForeignKeyConstraint([name], [f"{to}.id"], name=f"{table}_{name}_fk")
                for name, to in references.items()
            ),
            sa.PrimaryKeyConstraint("id", name=f"{table}_pk"),
        )

    create("permits", sa.Column("rule", sa.Text, nullable=False), person_id="people")
    create(
        "schedules",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("role", "agent", "text", "when", "link")),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("ended_at", sa.Double),
        conversation_id="conversations",
        person_id="people",
    )


def _read_the_record() -> None:
    """Indexes what was said, and counts its tokens."""
    run, after = op.get_bind().execute, 0
    page = sa.text(
        "SELECT e.id, e.turn_id, e.body, c.id, c.private, c.person_id FROM entries e "
        "JOIN sessions s ON s.id = e.session_id JOIN conversations c ON c.id = s.conversation_id "
        f"WHERE e.id > :after ORDER BY e.id LIMIT {BATCH}"
    )
    index = sa.text("INSERT INTO talk (rowid, place, words) VALUES (:id, :place, :words)")
    count = sa.text(
        "UPDATE turns SET read = read + :read, cached = cached + :cached, written = written + :written WHERE id = :id"
    )
    while rows := run(page, {"after": after}).all():
        for after, turn_id, stored, conversation_id, private, person_id in rows:
            body = json.loads(stored)
            if body["kind"] in ("said", "response") and body["text"]:
                place = f"p{person_id}" if private else f"c{conversation_id}"
                run(index, {"id": after, "place": place, "words": words(body["text"][:INDEXED_CHARS])})
            if body.get("usage"):
                run(count, {"id": turn_id, **body["usage"]})
