"""A place for what a channel must keep of its own, such as a cursor and encryption keys."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "channel_values",
        sa.Column("id", ID),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name="channel_values_pk"),
        sa.UniqueConstraint("channel", "account", "key", name="channel_values_channel_account_key_uq"),
    )
