"""Indexes that find the admins, and someone's identity, without reading everyone's."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_index("identities_of_people", "identities", ["person_id"])
    for name, column in (("granted_people", "role"), ("vouched_people", "vouched")):
        where = sa.text(f"{column} IS NOT NULL")
        op.create_index(name, "people", [column], sqlite_where=where, postgresql_where=where)
