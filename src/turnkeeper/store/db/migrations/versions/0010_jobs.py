"""Jobs, posts that need no turn, and a schedule's check and last result."""

import sqlalchemy as sa
from alembic import op

from turnkeeper.store.db.migrations import notes_of_people, runs_as_jobs

revision = "0010"
down_revision = "0009"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_REFERRING = {
    "approvals": ("conversation_id", "origin_id", "turn_id"),
    "attachments": ("message_id",),
    "deliveries": ("replaces_id", "job_id"),
    "entries": ("turn_id",),
    "events": ("turn_id", "delivery_id"),
    "jobs": ("conversation_id",),
    "marks": ("session_id",),
    "memories": ("conversation_id",),
    "schedules": ("conversation_id",),
}


def upgrade() -> None:
    _create_jobs()
    _create_push_ids()
    op.add_column("conversations", sa.Column("job_id", ID))
    op.add_column("conversations", sa.Column("unrecorded_from", sa.Integer))
    op.add_column("messages", sa.Column("job_id", ID))
    op.add_column("deliveries", sa.Column("message", sa.Integer))
    op.add_column("deliveries", sa.Column("job_id", ID))
    op.add_column("schedules", sa.Column("check", sa.Text, nullable=False, server_default="null"))
    op.add_column("schedules", sa.Column("last", sa.Text, nullable=False, server_default="{}"))
    _partial("deliveries_by_platform_id", "deliveries", ["conversation_id", "platform_id"], "platform_id IS NOT NULL")
    _prepare_for_pruning()
    notes_of_people.mark(op.get_bind())
    runs_as_jobs.convert(op.get_bind())
    op.drop_column("turns", "schedule_id")


def _prepare_for_pruning() -> None:
    op.drop_index("events_of_turns")
    op.create_index("turns_by_conversation", "turns", ["conversation_id"])
    for table, columns in _REFERRING.items():
        for column in columns:
            _partial(f"{table}_by_{column}", table, [column], f"{column} IS NOT NULL")
    _partial("posts", "messages", ["conversation_id", "number"], "kind = 'post'")
    _partial("deliveries_of_posts", "deliveries", ["conversation_id", "message"], "message IS NOT NULL")
    _partial("skipped_runs", "events", ["at"], "kind = 'schedule_skipped'")
    # These are made anew, because of two indexes on the same columns SQLite uses the newer.
    for name, table, column, where in (
        ("one_open_turn", "turns", "conversation_id", "ended_at IS NULL"),
        ("open_approvals", "approvals", "conversation_id", "closed_at IS NULL"),
        ("asked_approvals", "approvals", "origin_id", "closed_at IS NULL"),
        ("schedules_of_conversations", "schedules", "conversation_id", "ended_at IS NULL"),
    ):
        op.drop_index(name)
        _partial(name, table, [column], where, unique=name == "one_open_turn")


def _partial(name: str, table: str, columns: list[str], where: str, *, unique: bool = False) -> None:
    op.create_index(name, table, columns, unique=unique, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def _create_push_ids() -> None:
    op.create_table(
        "push_ids",
        sa.Column("id", ID),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("message", sa.Integer),
        sa.Column("job_id", ID),
        sa.PrimaryKeyConstraint("id", name="push_ids_pk"),
        sa.UniqueConstraint("key", name="push_ids_key_uq"),
    )


def _create_jobs() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", ID),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("parent_id", ID, nullable=False),
        sa.Column("chat_id", ID, nullable=False),
        sa.Column("person_id", ID, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("schedule_id", ID),
        sa.Column("on_request", sa.Boolean, nullable=False),
        sa.Column("turn_id", ID),
        sa.Column("session_id", ID),
        sa.Column("depth", sa.Integer, nullable=False),
        sa.Column("chain", sa.Integer, nullable=False),
        sa.Column("output", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("result", sa.Text, nullable=False),
        sa.Column("ended_at", sa.Double),
        sa.PrimaryKeyConstraint("id", name="jobs_pk"),
        sa.UniqueConstraint("key", name="jobs_key_uq"),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], name="jobs_conversation_id_fk"),
        sa.ForeignKeyConstraint(["chat_id"], ["conversations.id"], name="jobs_chat_id_fk"),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name="jobs_person_id_fk"),
    )
    op.create_index("jobs_of_chats", "jobs", ["chat_id", "id"])
    _partial("running_jobs", "jobs", ["chat_id"], "ended_at IS NULL")
