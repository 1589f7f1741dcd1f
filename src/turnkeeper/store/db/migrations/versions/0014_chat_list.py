"""What the web page's list keeps about a chat: its title, its pin, how far it has been read, and its deletion."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("title", sa.Text, nullable=False, server_default=""))
    op.add_column("conversations", sa.Column("pinned", sa.Boolean, nullable=False, server_default="0"))
    op.add_column("conversations", sa.Column("last_news", sa.Integer, nullable=False, server_default="0"))
    op.add_column("conversations", sa.Column("last_read", sa.Integer, nullable=False, server_default="0"))
    op.add_column("conversations", sa.Column("deletion", sa.Text))
    for name, column, condition in (
        ("conversations_pinned", "active_at", "pinned"),
        ("conversations_unread", "active_at", "last_news > last_read"),
        ("conversations_to_erase", "deletion", "deletion = 'under_way'"),
    ):
        where = sa.text(condition)
        op.create_index(name, "conversations", [column], sqlite_where=where, postgresql_where=where)
