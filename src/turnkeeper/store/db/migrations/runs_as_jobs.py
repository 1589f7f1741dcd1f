"""A part of migration 0010: turns the stored runs of schedules into jobs, and the stored reminders into posts.

Until then, either was a message with a `schedule_id` in its chat's inbox. It took a turn of that chat, in a session
that was numbered below zero.

- One that was still waiting is taken out, and its schedule is due again at its time.
- A reminder becomes a post. Its turn and its session held nothing but its text, so they go.
- A run becomes a job, and its message, turn, session and events move to the job's conversation. If it had an answer
  for the chat, a post takes its message's place there.

A store may have hundreds of thousands of them, so each step is one statement for all.
"""

import json
from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, text

_LAST_REPORT_CHARS = 4000

_WAITING = "SELECT * FROM messages WHERE schedule_id IS NOT NULL AND settled_at IS NULL AND turn_id IS NULL"
_MAKE_DUE_AGAIN = [
    f"UPDATE schedules SET due_at = m.sent_at, ended_at = NULL FROM ({_WAITING}) m WHERE m.schedule_id = schedules.id"
    " AND NOT schedules.paused",
    f"""DELETE FROM events WHERE id IN (
        SELECT e.id FROM ({_WAITING}) m JOIN events e ON e.conversation_id = m.conversation_id AND e.message = m.number)
    """,
    f"DELETE FROM messages WHERE id IN (SELECT id FROM ({_WAITING}) m)",
]

# One row for each run and reminder. A run's has the ids that its job and that job's conversation will get.
_LIST = [
    """CREATE TEMPORARY TABLE runs AS
    SELECT m.id AS message_id, m.conversation_id AS chat_id, m.number, m.schedule_id, m.turn_id, t.session_id,
        t.id IS NOT NULL AND t.ended_at IS NULL AS is_open,
        CASE WHEN s.agent != '' THEN row_number() OVER alike END AS job_id,
        CASE WHEN s.agent != '' THEN row_number() OVER alike + (SELECT max(id) FROM conversations) END AS own_id,
        s.agent = '' OR EXISTS (SELECT 1 FROM deliveries d WHERE d.turn_id = t.id AND d.kind = 'answer') AS has_post
    FROM messages m JOIN schedules s ON s.id = m.schedule_id LEFT JOIN turns t ON t.id = m.turn_id
    WINDOW alike AS (PARTITION BY s.agent = '' ORDER BY m.id)
    """,
    "CREATE UNIQUE INDEX runs_by_turn ON runs (turn_id)",
    "CREATE UNIQUE INDEX runs_by_number ON runs (chat_id, number)",
    "ANALYZE runs",
]

# The events of a delivery stay in the chat, as the delivery does.
_OF_A_DELIVERY = "('delivered', 'sent', 'delayed', 'unconfirmed', 'unsent', 'dropped', 'undeliverable')"

_ADD_CONVERSATIONS = [
    """INSERT INTO conversations (id, channel, account, chat, thread, person, private, owner, epoch, session_id, model,
        agent, retry, last_message, last_event, active_at, person_id, effort, job_id)
    SELECT r.own_id, c.channel, c.account, c.chat, c.thread, 'job ' || m.key, c.private, c.owner, 0, r.session_id,
        CASE WHEN s.agent = 'builtin' THEN t.model END, s.agent, '{}', 1, 0,
        m.stored_at, c.person_id, c.effort, r.job_id
    FROM runs r JOIN conversations c ON c.id = r.chat_id JOIN messages m ON m.id = r.message_id
    JOIN schedules s ON s.id = r.schedule_id LEFT JOIN turns t ON t.id = r.turn_id
    WHERE r.job_id IS NOT NULL
    """,
    "UPDATE sessions SET conversation_id = r.own_id, number = 1 FROM runs r WHERE r.session_id = sessions.id"
    " AND r.job_id IS NOT NULL",
    "UPDATE turns SET conversation_id = r.own_id FROM runs r WHERE r.turn_id = turns.id AND r.job_id IS NOT NULL",
    "UPDATE approvals SET origin_id = r.own_id FROM runs r WHERE r.turn_id = approvals.turn_id"
    " AND r.job_id IS NOT NULL",
    f"""INSERT INTO events (conversation_id, number, at, kind, message, turn_id, detail)
    SELECT own_id, row_number() OVER (PARTITION BY own_id ORDER BY number), at, kind,
        CASE WHEN message IS NOT NULL THEN 1 END, turn_id, detail
    FROM (
        SELECT r.own_id, e.* FROM runs r JOIN events e ON e.conversation_id = r.chat_id AND e.message = r.number
        WHERE r.job_id IS NOT NULL
        UNION ALL
        SELECT r.own_id, e.* FROM runs r JOIN events e ON e.turn_id = r.turn_id AND e.message IS NULL
        WHERE r.job_id IS NOT NULL
    ) theirs WHERE kind NOT IN {_OF_A_DELIVERY} ORDER BY id
    """,
    """UPDATE conversations
    SET last_event = (SELECT coalesce(max(number), 0) FROM events e WHERE e.conversation_id = conversations.id)
    WHERE job_id IS NOT NULL
    """,
]

_RUNS = """
SELECT r.*, m.key, m.state, m.role, m.content, m.sender_id, m.sent_at, m.stored_at, m.settled_at, t.opened_at,
    s.person_id, s.role AS makers_role,
    (SELECT max(detail) FROM events e WHERE e.conversation_id = r.own_id AND e.message = 1 AND e.kind = m.state) AS why
FROM runs r JOIN messages m ON m.id = r.message_id JOIN schedules s ON s.id = r.schedule_id
LEFT JOIN turns t ON t.id = r.turn_id WHERE r.job_id IS NOT NULL ORDER BY r.job_id
"""
_ANSWERS = """
SELECT r.job_id, d.chunk FROM runs r JOIN deliveries d ON d.turn_id = r.turn_id
WHERE r.job_id IS NOT NULL AND d.kind = 'answer' ORDER BY d.id
"""
_ADD_JOB = """
INSERT INTO jobs (id, key, kind, state, conversation_id, parent_id, chat_id, person_id, role, task, started_at, due_at,
    origin, schedule_id, on_request, depth, chain, output, digest, outcome, result, ended_at)
VALUES (:id, :key, 'scheduled', :state, :own_id, :chat_id, :chat_id, :person_id, :role, :task, :started_at, :due_at,
    :origin, :schedule_id, false, 1, 1, '', '', :outcome, :result, :ended_at)
"""
_MOVE_TASKS = """
UPDATE messages SET conversation_id = r.own_id, number = 1, bundle = 1, key = 'task ' || key, schedule_id = NULL
FROM runs r WHERE r.message_id = messages.id AND r.job_id IS NOT NULL
"""
_ADD_POST = """
INSERT INTO messages (conversation_id, number, key, kind, platform_id, reply_to, sender_id, sender_name, role, content,
    sent_at, stored_at, bundle, held_until, state, fetched, settled_at, schedule_id, job_id)
SELECT :chat_id, :number, :key, 'post', platform_id, '', sender_id, :origin, role, :content,
    sent_at, stored_at, :number, 0, state, fetched, settled_at, :schedule_id, :job_id
FROM messages WHERE id = :message_id
"""

_TIDY_CHATS = [
    # It is the post that can be sent again.
    "UPDATE messages SET state = 'answered' FROM runs r WHERE r.message_id = messages.id AND r.job_id IS NOT NULL"
    " AND state = 'undeliverable'",
    # A forgotten person's reminder has no sender, and its text stays as it was left.
    """UPDATE messages SET kind = 'post', turn_id = NULL, entry = NULL, mode = NULL,
        sender_name = CASE WHEN sender_id IS NULL THEN '' ELSE 'schedule ' || r.schedule_id END,
        content = CASE WHEN sender_id IS NULL THEN content ELSE '{"text":"⏰ ' || substr(content, 10) END
    FROM runs r WHERE r.message_id = messages.id AND r.job_id IS NULL
    """,
    # A reply to a command, which was queued as that was settled, had whatever turn was open. It is not the job's.
    """UPDATE deliveries SET turn_id = NULL, message = CASE WHEN kind = 'answer' THEN r.number END,
        job_id = CASE
            WHEN kind = 'answer' THEN NULL
            WHEN queued_at IN (SELECT m.settled_at FROM messages m WHERE m.kind = 'command') THEN NULL
            ELSE r.job_id END
    FROM runs r WHERE r.turn_id = deliveries.turn_id
    """,
    f"""DELETE FROM events WHERE id IN (
        SELECT e.id FROM runs r JOIN events e ON e.conversation_id = r.chat_id AND e.message = r.number
        WHERE NOT r.has_post OR e.kind IN ('waiting', 'taken')
        UNION ALL
        SELECT e.id FROM runs r JOIN events e ON e.turn_id = r.turn_id AND e.message IS NULL
        WHERE e.conversation_id = r.chat_id AND e.kind NOT IN {_OF_A_DELIVERY})
    """,
    """UPDATE events SET turn_id = NULL, message = CASE
        WHEN message IS NOT NULL THEN message
        WHEN delivery_id IS NOT NULL THEN (SELECT d.message FROM deliveries d WHERE d.id = events.delivery_id)
        WHEN r.has_post THEN r.number END
    FROM runs r WHERE r.turn_id = events.turn_id AND r.chat_id = events.conversation_id
    """,
    # Only what is said in chats is searched.
    "DELETE FROM talk WHERE rowid IN (SELECT e.id FROM runs r JOIN entries e ON e.session_id = r.session_id)",
    "DELETE FROM entries WHERE session_id IN (SELECT session_id FROM runs WHERE job_id IS NULL)",
    "DELETE FROM turns WHERE id IN (SELECT turn_id FROM runs WHERE job_id IS NULL)",
    "DELETE FROM sessions WHERE id IN (SELECT session_id FROM runs WHERE job_id IS NULL)",
]

_OPEN_RUNS = """
SELECT r.chat_id, r.own_id, s.link, c.retry
FROM runs r JOIN sessions s ON s.id = r.session_id JOIN conversations c ON c.id = r.chat_id WHERE r.is_open
"""


def convert(connection: Connection) -> None:
    _execute(connection, [*_MAKE_DUE_AGAIN, *_LIST, *_ADD_CONVERSATIONS])
    _add_jobs_and_posts(connection)
    _hand_over_open_runs(connection)
    _execute(connection, [*_TIDY_CHATS, "DROP TABLE runs"])
    if connection.dialect.name == "postgresql":  # which has to be told of the ids that were chosen here
        for table in ("conversations", "jobs"):
            last = f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}"
            connection.execute(text(last))


def _execute(connection: Connection, statements: list[str]) -> None:
    for statement in statements:
        connection.execute(text(statement))


def _execute_for_each(connection: Connection, statement: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(text(statement), rows)


def _add_jobs_and_posts(connection: Connection) -> None:
    """Adds each run's job and its post, and gives each schedule its last report."""
    parts: dict[int, list[str]] = defaultdict(list)
    for job_id, chunk in connection.execute(text(_ANSWERS)):
        parts[job_id].append(json.loads(chunk)["text"])
    jobs, posts, last_runs = [], [], {}
    for run in connection.execute(text(_RUNS)):
        is_forgotten = run.sender_id is None
        answer = "" if is_forgotten else "\n".join(parts.pop(run.job_id, ()))
        jobs.append(_job(run, answer))
        if run.has_post:
            posts.append(_post(run, answer))
        if answer:
            last = {"report": answer[:_LAST_REPORT_CHARS], "reported_at": run.settled_at, "outside": True}
            last_runs[run.schedule_id] = {"id": run.schedule_id, "last": _json(last)}
    _execute_for_each(connection, _ADD_JOB, jobs)
    connection.execute(text(_MOVE_TASKS))
    _execute_for_each(connection, _ADD_POST, posts)
    _execute_for_each(connection, "UPDATE schedules SET last = :last WHERE id = :id", list(last_runs.values()))


def _job(run: Any, answer: str) -> dict[str, Any]:
    if run.is_open:
        state, outcome = "agent", ""
    elif run.state in ("answered", "undeliverable"):
        state, outcome = "done", "is done" if run.has_post else "had nothing to report"
    elif run.state == "refused":
        state, outcome = "failed", f"failed. {run.why or ''}".strip()
    else:
        state, outcome = "stopped", "was stopped"
    job = {
        "id": run.job_id,
        "key": run.key,
        "state": state,
        "own_id": run.own_id,
        "chat_id": run.chat_id,
        "person_id": run.person_id,
        "role": run.role or run.makers_role,
        "task": json.loads(run.content)["text"],
        "started_at": run.opened_at or run.stored_at,
        "due_at": run.sent_at,
        "origin": f"schedule {run.schedule_id}",
        "schedule_id": run.schedule_id,
        "outcome": outcome,
        "result": answer,
        "ended_at": None if run.is_open else run.settled_at,
    }
    # A NUL can be stored inside JSON, but PostgreSQL takes none in a plain text.
    return {name: value.replace("\0", "\ufffd") if isinstance(value, str) else value for name, value in job.items()}


def _post(run: Any, answer: str) -> dict[str, Any]:
    is_forgotten = run.sender_id is None
    content = {"text": answer, "zone": json.loads(run.content).get("zone", ""), "outside": True}
    return {
        "message_id": run.message_id,
        "chat_id": run.chat_id,
        "number": run.number,
        "key": f"result {run.key}",
        "origin": "" if is_forgotten else f"schedule {run.schedule_id}",
        "content": run.content if is_forgotten else _json(content),
        "schedule_id": run.schedule_id,
        "job_id": run.job_id,
    }


def _hand_over_open_runs(connection: Connection) -> None:
    """Gives each run in mid-turn its folder, and takes its failures off its chat, whose parked messages keep theirs."""
    for run in connection.execute(text(_OPEN_RUNS)).all():
        retry = json.loads(run.retry)
        of_parked = {name: retry.pop(name, 0) for name in ("missed_resets", "promised")}
        chat = {"id": run.chat_id, "retry": _json(of_parked)}
        own = {"id": run.own_id, "retry": _json(retry), "folder": json.loads(run.link).get("folder") or None}
        connection.execute(text("UPDATE conversations SET retry = :retry WHERE id = :id"), chat)
        connection.execute(text("UPDATE conversations SET retry = :retry, folder = :folder WHERE id = :id"), own)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
