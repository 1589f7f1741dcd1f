"""What the page and the APIs need: deliveries among the events, activity, branches and marks."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("events", sa.Column("delivery_id", ID))
    op.add_column("sessions", sa.Column("base_id", ID))
    op.add_column("sessions", sa.Column("base_entry", sa.Integer, nullable=False, server_default="0"))
    op.add_column("conversations", sa.Column("active_at", sa.Double, nullable=False, server_default="0"))
    op.execute(
        "UPDATE conversations SET active_at = "
        "coalesce((SELECT max(stored_at) FROM messages WHERE conversation_id = conversations.id), 0)"
    )
    op.create_index("conversations_by_activity", "conversations", ["active_at"])
    op.create_index("deliveries_by_turn", "deliveries", ["turn_id"])
    where = sa.text("state = 'undeliverable'")
    op.create_index("undeliverable", "messages", ["conversation_id"], sqlite_where=where, postgresql_where=where)
    op.create_table(
        "marks",
        sa.Column("id", ID, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("message", sa.Integer, nullable=False),
        sa.Column("event", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name="marks_session_id_fk"),
        sa.PrimaryKeyConstraint("id", name="marks_pk"),
        sa.UniqueConstraint("key", name="marks_key_uq"),
    )
