"""A part of migration 0010: says in each of the gateway's notes whose words or work it tells of.

Until then, only a note's wording showed that. A note of what a schedule sent is also marked as posted, and indexed for
the history's search. It takes the place there of the run's own answer, which `runs_as_jobs` takes out.
"""

import json
import re
from collections import defaultdict

from sqlalchemy import Connection, text

from turnkeeper.store.db.search_index import words

_INDEXED_CHARS = 20_000

_OF_A_SCHEDULE = re.compile(r"For schedule (\d+), (?:which a guest made, )?you sent this at ")
_OF_A_DEED = re.compile(r"(.*?) (?:edited their earlier message|stopped their own last|sent /undo,) ")

_NOTES = """
SELECT e.id, e.at, e.body, s.conversation_id, c.private, c.person_id
FROM entries e JOIN sessions s ON s.id = e.session_id JOIN conversations c ON c.id = s.conversation_id
WHERE e.body LIKE '%"note"}'
"""
_DEEDS = """
SELECT conversation_id, settled_at, sender_id, sender_name FROM messages
WHERE kind IN ('edit', 'command') AND sender_id IS NOT NULL
"""
_SCHEDULES_OF_THE_FORGOTTEN = "SELECT id FROM schedules WHERE text = ''"
_INDEX = {
    "sqlite": "INSERT INTO talk (rowid, place, words) VALUES (:id, :place, :words)",
    "postgresql": "INSERT INTO talk (rowid, place, words) VALUES (:id, :place, to_tsvector('english', :words))",
}


def mark(connection: Connection) -> None:
    makers = {row.id: row.person_id for row in connection.execute(text("SELECT id, person_id FROM schedules"))}
    # An edit or a command was settled by the commit that wrote the note about it, and so at the same time.
    senders: dict[tuple[int, float], dict[int, str]] = defaultdict(dict)
    for deed in connection.execute(text(_DEEDS)):
        senders[deed.conversation_id, deed.settled_at][deed.sender_id] = deed.sender_name

    forgotten = set(connection.execute(text(_SCHEDULES_OF_THE_FORGOTTEN)).scalars())  # which must not be found again

    marked, indexed = [], []
    for note in connection.execute(text(_NOTES)):
        said, person_id, posted = json.loads(note.body)["text"], None, False
        if found := _OF_A_SCHEDULE.match(said):
            person_id, posted = makers.get(int(found[1])), int(found[1]) not in forgotten
        elif found := _OF_A_DEED.match(said):
            person_id = _speaker(found[1], senders[note.conversation_id, note.at])
        fields = (f'"person_id":{person_id},' if person_id else "") + ('"posted":true,' if posted else "")
        if fields:
            marked.append({"id": note.id, "start": "{" + fields})
        if posted:
            place = f"p{note.person_id}" if note.private else f"c{note.conversation_id}"
            indexed.append({"id": note.id, "place": place, "words": words(said.partition("\n")[2][:_INDEXED_CHARS])})
    if marked:
        connection.execute(text("UPDATE entries SET body = :start || substr(body, 2) WHERE id = :id"), marked)
    if indexed:
        connection.execute(text(_INDEX[connection.dialect.name]), indexed)


def _speaker(written: str, names: dict[int, str]) -> int | None:
    """Returns which of those people a note means. It may have cut their name short, or put a tag after it."""
    named = [person_id for person_id, name in names.items() if written.startswith(name)]
    return max(named or names, key=lambda person_id: len(names[person_id]), default=None)
