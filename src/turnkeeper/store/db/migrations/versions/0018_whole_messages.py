"""The history's search covers all of a long message, where it had only the beginning."""

import json

import sqlalchemy as sa
from alembic import op

from turnkeeper.store.db.search_index import pieces, words

revision = "0018"
down_revision = "0017"

# Longer entries are indexed again. They were cut at 20,000 characters, and PostgreSQL lost phrases in shorter ones too.
WHOLE_CHARS = {"sqlite": 20_000, "postgresql": 1000}

_LONG = sa.text("SELECT t.rowid, t.place FROM entries e JOIN talk t ON t.rowid = e.id WHERE length(e.body) > :chars")
_BODY = sa.text("SELECT body FROM entries WHERE id = :id")
_DROP = sa.text("DELETE FROM talk WHERE rowid = :id")
_ADD_WHOLE = sa.text("INSERT INTO talk (rowid, place, words) VALUES (:id, :place, :words)")
_ADD_PIECE = sa.text(
    "INSERT INTO talk (rowid, place, words, piece) VALUES (:id, :place, to_tsvector('english', :words), :piece)"
)


def upgrade() -> None:
    run, dialect = op.get_bind().execute, op.get_bind().dialect.name
    if dialect == "postgresql":
        op.execute(
            "ALTER TABLE talk ADD COLUMN piece integer NOT NULL DEFAULT 0, "
            "DROP CONSTRAINT talk_pkey, ADD PRIMARY KEY (rowid, piece)"
        )
        op.execute("CREATE INDEX talk_in_pieces ON talk (place, rowid) WHERE piece = 1")
    for entry_id, place in run(_LONG, {"chars": WHOLE_CHARS[dialect]}).all():
        row = {"id": entry_id, "place": place}
        body = json.loads(run(_BODY, {"id": entry_id}).scalar_one())
        said = words(body["text"].partition("\n")[2] if body["kind"] == "note" else body["text"])
        run(_DROP, {"id": entry_id})
        if dialect == "postgresql":
            run(_ADD_PIECE, [row | {"words": piece, "piece": number} for number, piece in enumerate(pieces(said))])
        else:
            run(_ADD_WHOLE, row | {"words": said})
