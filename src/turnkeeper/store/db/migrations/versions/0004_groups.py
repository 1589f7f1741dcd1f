"""What groups and catching up need: overheard talk, how far an account has listened, and a send's first try."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for name in ("first_at", "heard_at"):
        op.add_column("pollers", sa.Column(name, sa.Double, nullable=False, server_default="0"))
    op.add_column("pollers", sa.Column("fault", sa.Text, nullable=False, server_default=""))
    op.add_column("conversations", sa.Column("heard", ID, nullable=False, server_default="0"))
    op.add_column("deliveries", sa.Column("tried_at", sa.Double))
    op.create_table(
        "overheard",
        sa.Column("id", ID, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("key", "place", "name", "text")),
        sa.Column("at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="overheard_pk"),
        sa.UniqueConstraint("key", name="overheard_key_uq"),
    )
    op.create_index("overheard_by_place", "overheard", ["place", "id"])
