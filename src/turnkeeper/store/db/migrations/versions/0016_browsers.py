"""The browsers that are signed in to the page, so that each can be signed out and be sent notifications."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "browsers",
        sa.Column("id", ID),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("token_mark", sa.Text, nullable=False),
        sa.Column("signed_in_at", sa.Double, nullable=False),
        sa.Column("signed_out", sa.Boolean, nullable=False),
        sa.Column("push_key", sa.Text, nullable=False),
        sa.Column("subscription", sa.Text, nullable=False),
        sa.Column("told", sa.Text, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("problem", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="browsers_pk"),
        sa.UniqueConstraint("key", name="browsers_key_uq"),
    )
