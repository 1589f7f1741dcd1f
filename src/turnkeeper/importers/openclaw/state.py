"""Reads what OpenClaw keeps in SQLite, or in the JSON files that its releases before that wrote."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from turnkeeper.core.errors import SetupError
from turnkeeper.importers import database
from turnkeeper.importers.other_home import OtherHome
from turnkeeper.importers.values import decoded, items, mapping

Rows = list[dict[str, Any]]

_SHARED = {
    "channel_pairing_allow_entries": "SELECT channel_key, account_id, entry FROM {} ORDER BY sort_order",
    "cron_jobs": "SELECT job_id, enabled, job_json, state_json FROM {} ORDER BY sort_order",
    "config_machine_state": "SELECT value_json FROM {} WHERE state_key = 'authProfiles.store'",
    "secret_store_entries": "SELECT name, value, kind FROM {} WHERE scope_kind = 'team' AND deleted_at_ms IS NULL",
    "exec_approvals_config": "SELECT raw_json FROM {}",
}
_OF_AN_AGENT = {"auth_profile_store": "SELECT store_json FROM {} WHERE store_key = 'primary'"}


class State:
    """Where there is a table, OpenClaw ignores the file that came before it, and so does this."""

    def __init__(self, home: OtherHome) -> None:
        self._home = home
        self._tables = _read(home.folder / "state/openclaw.sqlite", _SHARED)

    def paired(self, channel: str, account: str) -> list[str]:
        if (rows := self._tables.get("channel_pairing_allow_entries")) is not None:
            return [row["entry"] for row in rows if (row["channel_key"], row["account_id"]) == (channel, account)]
        names = [f"{channel}-{account}", channel] if account == "default" else [f"{channel}-{account}"]
        files = (mapping(self._home.json(f"credentials/{name}-allowFrom.json")) for name in names)
        return [entry for file in files for entry in items(file.get("allowFrom"))]

    def jobs(self) -> Rows:
        if (rows := self._tables.get("cron_jobs")) is not None:
            return [
                mapping(decoded(row["job_json"]))
                | {"id": row["job_id"], "enabled": bool(row["enabled"]), "state": decoded(row["state_json"])}
                for row in rows
            ]
        listed = mapping(self._home.json("cron/jobs.json")).get("jobs", [])
        if not isinstance(listed, list):
            raise SetupError(f"{self._home.folder / 'cron/jobs.json'} holds no list of jobs. Nothing was imported.")
        return [mapping(job) for job in listed]

    def stored_secrets(self, *kinds: str) -> dict[str, str]:
        """Returns the entries of its store of secrets that are of those kinds: "secret", or "env"."""
        return {
            row["name"]: row["value"] for row in self._tables.get("secret_store_entries", ()) if row["kind"] in kinds
        }

    def approvals(self) -> dict[str, Any]:
        """Returns its rules on commands."""
        if (rows := self._tables.get("exec_approvals_config")) is not None:
            return mapping(decoded(rows[0]["raw_json"])) if rows else {}
        return mapping(self._home.json("exec-approvals.json"))

    def shared_profiles(self) -> dict[str, dict[str, Any]]:
        """Returns the keys and sign-ins that all agents have, by id. They used to be the main agent's."""
        if rows := self._tables.get("config_machine_state"):
            return _profiles(decoded(row["value_json"]) for row in rows)
        return self.profiles_in(self._home.folder / "agents/main/agent")

    def profiles_in(self, agent_folder: Path) -> dict[str, dict[str, Any]]:
        """Returns the keys and sign-ins of one agent, by id."""
        rows = _read(agent_folder / "openclaw-agent.sqlite", _OF_AN_AGENT).get("auth_profile_store")
        if rows is None:
            return _profiles([self._home.json(agent_folder / "auth-profiles.json")])
        return _profiles(decoded(row["store_json"]) for row in rows)


def _profiles(stores: Iterable[Any]) -> dict[str, dict[str, Any]]:
    return {name: mapping(one) for store in stores for name, one in mapping(mapping(store).get("profiles")).items()}


def _read(path: Path, queries: dict[str, str]) -> dict[str, Rows]:
    """Returns the rows of each of those tables that the database has.

    A fault stops the import. To go on would take the jobs for deleted, and end their schedules.
    """
    if not path.exists():
        return {}
    try:
        with database.private_copy(path) as connection:
            present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            wanted = {table: query.format(table) for table, query in queries.items() if table in present}
            return {table: list(map(dict, connection.execute(query))) for table, query in wanted.items()}
    except database.Unreadable as error:
        raise SetupError(f"{error} Nothing was imported.") from None
    except sqlite3.Error as error:
        raise SetupError(f"Cannot read {path}: {error}. Try `openclaw doctor --fix`. Nothing was imported.") from None
