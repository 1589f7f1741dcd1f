"""The files of an overheard post, so that a later message can bring them along."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("overheard", sa.Column("files", sa.Text, nullable=False, server_default="[]"))
