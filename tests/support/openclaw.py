"""A home folder as OpenClaw leaves it, with the columns that the import reads."""

import json
import sqlite3
from contextlib import closing

from tests.support.telegram import ME, TOKEN

KEY = "sk-openclaw-0123456789abcdef"
SCHEMA = """
PRAGMA synchronous=OFF;
CREATE TABLE channel_pairing_allow_entries (channel_key, account_id, entry, sort_order);
CREATE TABLE cron_jobs (job_id PRIMARY KEY, enabled, job_json, state_json, sort_order);
CREATE TABLE config_machine_state (state_key, value_json);
CREATE TABLE secret_store_entries (scope_kind, name, value, kind, deleted_at_ms);
"""


class OpenClaw:
    def __init__(self, folder, model_url):
        self.folder = folder
        self.usual = {
            "models": {"providers": {"lab": {"baseUrl": model_url, "apiKey": KEY, "api": "openai-completions"}}},
            "agents": {"defaults": {"model": {"primary": "lab/main"}}},
            "channels": {"telegram": {"botToken": TOKEN, "allowFrom": [ME]}},
            "commands": {"ownerAllowFrom": [f"telegram:{ME}"]},
        }
        self.configure()

    def write(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def configure(self, **sections):
        """Each section is laid over the usual one of its name."""
        merged = {name: self.usual[name] | own if name in self.usual else own for name, own in sections.items()}
        self.write("openclaw.json", self.usual | merged)

    def insert(self, table, *row):
        path = self.folder / "state/openclaw.sqlite"
        path.parent.mkdir(exist_ok=True)
        is_new = not path.exists()
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript(SCHEMA if is_new else "PRAGMA synchronous=OFF")
            database.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def pair(self, user, channel="telegram", account="default"):
        self.insert("channel_pairing_allow_entries", channel, account, str(user), 0)

    def profiles(self, profiles):
        self.insert("config_machine_state", "authProfiles.store", json.dumps({"version": 1, "profiles": profiles}))

    def job(self, name, schedule, state=None, enabled=True, **more):
        delivery = {"mode": "announce", "channel": "telegram", "to": str(ME)}
        job = {"name": name, "schedule": schedule, "payload": {"kind": "agentTurn", "message": name}}
        self.insert("cron_jobs", name, enabled, json.dumps(job | {"delivery": delivery} | more), json.dumps(state), 0)

    def skill(self, folder, **needs):
        head = f"description: Does {folder.rpartition('/')[2]}.\nmetadata: {json.dumps({'openclaw': needs})}"
        self.write(f"{folder}/SKILL.md", f"---\n{head}\n---\nFrom {folder}.")
