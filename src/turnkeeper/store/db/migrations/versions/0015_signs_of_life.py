"""When a conversation's work was last seen to go on, and which tool call an event is about."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("alive_at", sa.Double))
    op.add_column("events", sa.Column("call_id", sa.Text))
