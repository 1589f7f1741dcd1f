"""The built-in agent to which each session, note, allow rule, schedule and job belongs."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    for table in ("sessions", "memories", "permits", "schedules", "jobs"):
        op.add_column(table, sa.Column("belongs_to", sa.Text, nullable=False, server_default="builtin"))
    op.add_column("conversations", sa.Column("belongs_to", sa.Text))
    op.execute("UPDATE conversations SET belongs_to = 'builtin' WHERE agent = 'builtin' OR job_id IS NOT NULL")
