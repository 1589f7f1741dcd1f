"""A home folder as Hermes leaves it, with the columns that the import reads."""

import json
import sqlite3

from tests.support.telegram import ME, TOKEN

KEY = "sk-hermes-0123456789abcdef"
SCHEMA_22 = """
PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;
CREATE TABLE schema_version (version INTEGER); INSERT INTO schema_version VALUES (22);
CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, user_id TEXT, session_key TEXT, thread_id TEXT,
    origin_json TEXT, parent_session_id TEXT, started_at REAL, ended_at REAL, end_reason TEXT, title TEXT);
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content TEXT,
    tool_call_id TEXT, tool_calls TEXT, timestamp REAL, active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0);
CREATE TABLE gateway_routing (scope TEXT, session_key TEXT, entry_json TEXT, updated_at REAL,
    PRIMARY KEY (scope, session_key));
"""
SCHEMA_33 = f"""{SCHEMA_22}
UPDATE schema_version SET version = 33;
ALTER TABLE sessions ADD created_source TEXT;
ALTER TABLE messages ADD display_kind TEXT;
ALTER TABLE messages ADD _compressed_summary INTEGER NOT NULL DEFAULT 0;
"""


class Hermes:
    """Its database stays open, with what it has written still in the log."""

    def __init__(self, folder, model_url, schema=SCHEMA_33):
        self.folder, self.clock = folder, 1.7e9
        self.model = {"provider": "custom", "default": "main", "base_url": model_url, "api_key": KEY}
        self.configure()
        self.env()
        self.db = sqlite3.connect(folder / "state.db", isolation_level=None)
        self.db.executescript(schema)

    def write(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def configure(self, **values):
        self.write("config.yaml", {"model": self.model, **values})

    def env(self, **values):
        values = {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_ALLOWED_USERS": ME, **values}
        self.write(".env", "\ufeff" + "".join(f"{name}={value}\r\n" for name, value in values.items()))

    def insert(self, table, **row):
        self.db.execute(
            f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
        )

    def session(self, name, key=f"telegram:dm:{ME}", origin=None, **more):
        """It becomes its chat's current one."""
        self.clock += 1
        row = {"source": key.partition(":")[0], "session_key": f"agent:main:{key}" if ":" in key else None, **more}
        self.insert("sessions", id=name, started_at=self.clock, origin_json=json.dumps(origin), **row)
        if ":" in key and row["session_key"]:
            self.route(key, name)

    def route(self, key, session, scope=None):
        self.clock += 1
        self.insert(
            "gateway_routing",
            scope=scope or str(self.folder / "sessions"),
            session_key=f"agent:main:{key}",
            entry_json=json.dumps({"session_id": session}),
            updated_at=self.clock,
        )

    def say(self, session, role, content, calls=(), **more):
        self.clock += 1
        calls = [{"id": call, "function": {"name": "terminal", "arguments": '{"command": "ls"}'}} for call in calls]
        row = {"timestamp": self.clock, "tool_calls": json.dumps(calls) if calls else None, **more}
        self.insert("messages", session_id=session, role=role, content=content, **row)

    def talk(self, session, *numbers, **more):
        for number in numbers:
            self.say(session, "user", f"Q{number}", **more)
            self.say(session, "assistant", f"A{number}", **more)

    def compact(self, session, summary, spare, **marks):
        """In place: the last messages are written again, behind the summary."""
        query = "SELECT role, content, timestamp FROM messages WHERE session_id = ? AND active ORDER BY id"
        spared = self.db.execute(query, [session]).fetchall()[-spare:]
        self.db.execute("UPDATE messages SET active = 0, compacted = 1 WHERE session_id = ? AND active", [session])
        self.say(session, "user", summary, **marks)
        for role, content, at in spared:
            self.say(session, role, content, timestamp=at)
