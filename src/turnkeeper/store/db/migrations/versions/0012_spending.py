"""The ledger of spending, which takes over the turns' counts of tokens, and what a summary needs to save notes."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

# A turn did not record which server it asked, so these rows have none, and only a stated price applies to them.
_FROM_TURNS = """
    INSERT INTO spending (
        at, person_id, shared_by, session_id, turn_id, job_id, schedule_id, model, server,
        read, cached, written, cache_written
    )
    SELECT turns.opened_at, turns.initiator_id, 1, turns.session_id, turns.id, jobs.id, jobs.schedule_id, turns.model,
        '', turns.read, turns.cached, turns.written, 0
    FROM turns
    JOIN conversations ON conversations.id = turns.conversation_id
    LEFT JOIN jobs ON jobs.id = conversations.job_id
    WHERE turns.read > 0 OR turns.written > 0
    ORDER BY turns.id
"""


def upgrade() -> None:
    op.create_table(
        "spending",
        sa.Column("id", ID),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("person_id", ID),
        sa.Column("shared_by", sa.Integer, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("turn_id", ID),
        sa.Column("job_id", ID),
        sa.Column("schedule_id", ID),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("server", sa.Text, nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("read", "cached", "written", "cache_written")),
        sa.Column("cost", sa.Double),
        sa.PrimaryKeyConstraint("id", name="spending_pk"),
    )
    op.execute(_FROM_TURNS)
    op.create_index("spending_of_people", "spending", ["person_id", "at"])
    op.create_index("spending_of_sessions", "spending", ["session_id", "turn_id"])
    of_jobs = sa.text("job_id IS NOT NULL")
    op.create_index("spending_of_jobs", "spending", ["at"], sqlite_where=of_jobs, postgresql_where=of_jobs)
    for name in ("read", "cached", "written"):
        op.drop_column("turns", name)
    op.add_column("conversations", sa.Column("summary_for", ID))
    op.add_column("sessions", sa.Column("noted", sa.Integer, nullable=False, server_default="0"))
