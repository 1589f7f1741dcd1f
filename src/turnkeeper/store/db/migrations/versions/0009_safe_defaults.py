"""Whether outside text has entered a session, permits that last for one session, and who wrote an overheard post."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    _api_requests()
    # Nothing says what the existing ones have read, so they count as having read outside text.
    op.add_column("sessions", sa.Column("outside", sa.Boolean, nullable=False, server_default="1"))
    op.add_column("schedules", sa.Column("outside", sa.Boolean, nullable=False, server_default="1"))
    op.add_column("memories", sa.Column("outside", sa.Boolean, nullable=False, server_default="1"))
    op.add_column("permits", sa.Column("session_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite")))
    op.add_column("overheard", sa.Column("sender", sa.Text, nullable=False, server_default=""))
    op.add_column("deliveries", sa.Column("delayed_at", sa.Double, nullable=False, server_default="0"))
    op.add_column("set_aside", sa.Column("key", sa.Text, nullable=False, server_default=""))
    op.add_column("set_aside", sa.Column("sender", sa.Text, nullable=False, server_default=""))
    op.add_column("set_aside", sa.Column("replay", sa.Boolean, nullable=False, server_default="0"))
    op.create_index("set_aside_to_replay", "set_aside", ["replay"])


def _api_requests() -> None:
    """Histories that fit more than one conversation, and requests whose client has not had its answer."""
    row_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.add_column("marks", sa.Column("ambiguous", sa.Boolean, nullable=False, server_default="0"))
    op.create_table(
        "open_requests",
        sa.Column("id", row_id),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("session_id", row_id, nullable=False),
        sa.Column("message", sa.Integer, nullable=False),
        sa.Column("event", sa.Integer, nullable=False),
        sa.Column("node", sa.Text),
        sa.PrimaryKeyConstraint("id", name="open_requests_pk"),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name="open_requests_session_id_fk"),
    )
    op.create_index("open_requests_by_digest", "open_requests", ["digest"])
