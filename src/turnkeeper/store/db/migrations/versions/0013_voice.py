"""Whether a conversation answers voice notes aloud, and the answers that have yet to be spoken."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("voice", sa.Boolean))
    op.add_column("messages", sa.Column("unspoken", sa.Text))
    waits = sa.text("unspoken IS NOT NULL")
    op.create_index("messages_unspoken", "messages", ["conversation_id"], sqlite_where=waits, postgresql_where=waits)
