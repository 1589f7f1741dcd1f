"""Jobs, posts that need no turn, and a schedule's check and last result."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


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
    op.drop_column("turns", "schedule_id")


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
    running = sa.text("ended_at IS NULL")
    op.create_index("running_jobs", "jobs", ["chat_id"], sqlite_where=running, postgresql_where=running)
