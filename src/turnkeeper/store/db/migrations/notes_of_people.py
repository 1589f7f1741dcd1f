"""A part of migration 0010: says in each of the gateway's notes whose words or work it tells of.

Until then, only a note's wording showed that.
"""

import json
import re
from collections import defaultdict

from sqlalchemy import Connection, text

_OF_A_SCHEDULE = re.compile(r"For schedule (\d+), ")
_OF_A_DEED = re.compile(r"(.*?) (?:edited their earlier message|stopped their own last|sent /undo,) ")

_NOTES = """
SELECT e.id, e.at, e.body, s.conversation_id FROM entries e JOIN sessions s ON s.id = e.session_id
WHERE e.body LIKE '%"note"}'
"""
_DEEDS = """
SELECT conversation_id, settled_at, sender_id, sender_name FROM messages
WHERE kind IN ('edit', 'command') AND sender_id IS NOT NULL
"""


def mark(connection: Connection) -> None:
    makers = {row.id: row.person_id for row in connection.execute(text("SELECT id, person_id FROM schedules"))}
    # An edit or a command was settled by the commit that wrote the note about it, and so at the same time.
    senders: dict[tuple[int, float], dict[int, str]] = defaultdict(dict)
    for deed in connection.execute(text(_DEEDS)):
        senders[deed.conversation_id, deed.settled_at][deed.sender_id] = deed.sender_name

    marked = []
    for note in connection.execute(text(_NOTES)):
        words, person_id = json.loads(note.body)["text"], None
        if found := _OF_A_SCHEDULE.match(words):
            person_id = makers.get(int(found[1]))
        elif found := _OF_A_DEED.match(words):
            person_id = _speaker(found[1], senders[note.conversation_id, note.at])
        if person_id:
            marked.append({"id": note.id, "start": f'{{"person_id":{person_id},'})
    if marked:
        connection.execute(text("UPDATE entries SET body = :start || substr(body, 2) WHERE id = :id"), marked)


def _speaker(written: str, names: dict[int, str]) -> int | None:
    """Returns which of those people a note means. It may have cut their name short, or put a tag after it."""
    named = [person_id for person_id, name in names.items() if written.startswith(name)]
    return max(named or names, key=lambda person_id: len(names[person_id]), default=None)
