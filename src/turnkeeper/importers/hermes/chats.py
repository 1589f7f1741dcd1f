"""Works out which conversation here each of Hermes's sessions belongs to."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from turnkeeper.config.settings import Settings
from turnkeeper.core.channel import Address
from turnkeeper.core.text import count, one_line
from turnkeeper.importers.destinations import Destination, account_of, locate
from turnkeeper.importers.hermes.access import bots
from turnkeeper.importers.hermes.hermes_state import HermesRow, HermesState
from turnkeeper.importers.hermes.source import Source
from turnkeeper.importers.report import Report
from turnkeeper.importers.values import decoded, mapping

TERMINAL = Address("terminal", "main", "main")
TERMINAL_USER = "local"

# Where the owner talks to Hermes on its own machine. It says just "local" when it has not noted which of them it was.
_AT_THE_DESK = ("cli", "tui", "gui", "desktop", "local")
_SCHEDULER = "cron-owner"  # the user that Hermes runs its jobs as


def accounts(source: Source, settings: Settings, report: Report) -> dict[str, str]:
    """Returns each bot's account, by channel. If a bot is set up here already, the chats go on with that one."""
    found = {}
    for channel in bots(source):
        token = getattr(settings, f"{channel}_bot_token").get_secret_value() or str(source.option(channel, "bot_token"))
        if account := account_of(channel, token, report):
            found[channel] = account
    return found


class Chats:
    """The chats that Hermes has sessions in. `state` is None if its database is missing or cannot be read."""

    def __init__(self, state: HermesState | None, accounts: dict[str, str], profile: str, report: Report) -> None:
        self.state = state
        self.accounts = accounts
        self._profile = profile
        self.destinations: dict[Address, Destination] = {}  # the one with the latest session comes last
        self.current: dict[Address, str] = {}  # the id of the session that Hermes would go on with in each
        self.session_count = 0
        self.message_count = 0
        self._opened_threads: dict[str, HermesRow] = {}  # the origin of each thread that Hermes itself opened
        if state:
            self._survey(state, report)

    @property
    def groups(self) -> list[Address]:
        return [address for address, destination in self.destinations.items() if not destination.user]

    def located_sessions(self) -> Iterator[tuple[HermesRow, Destination]]:
        """Yields each session that has a chat to go on in, oldest first."""
        if self.state is None:
            return
        for session in self.state.sessions():
            try:
                destination, _ = self._locate_session(self.state, session)
            except ValueError:  # the survey has reported it
                continue
            yield session, destination

    def _survey(self, state: HermesState, report: Report) -> None:
        """Goes through the sessions once, to find the chats, and to report the sessions that have none."""
        routes = {row["session_key"]: mapping(decoded(row["entry_json"])).get("session_id") for row in state.routes()}
        origins = (mapping(decoded(session["origin_json"])) for session in state.sessions())
        self._opened_threads = {str(one.get("thread_id")): one for one in origins if one.get("auto_thread_created")}
        left_behind: Counter[str] = Counter()  # by the reason
        for session in state.sessions():
            messages = state.extent(session["id"]).messages
            try:
                destination, key = self._locate_session(state, session)
            except ValueError as error:
                if messages:
                    left_behind[str(error)] += 1
                continue
            address = destination.address
            self.destinations.pop(address, None)  # the latest comes last, and decides a group's rules
            self.destinations[address] = destination
            if messages:
                self.session_count += 1
                self.message_count += messages
            if _is_routed(session, key, routes) or self._continues_current(state, session, address):
                self.current[address] = session["id"]
        for why, number in left_behind.items():
            report.leave(count(number, "session"), why)
        self._report_unsure_threads(report)

    def _continues_current(self, state: HermesState, session: HermesRow, address: Address) -> bool:
        """Returns whether a compression of the chat's current session began this one."""
        parent_id = session["parent_session_id"]
        if not parent_id or parent_id != self.current.get(address):
            return False
        parent = state.session(parent_id)
        return parent is not None and parent["end_reason"] == "compression"

    def _report_unsure_threads(self, report: Report) -> None:
        on_discord = (address for address in self.destinations if address.channel == "discord")
        if threads := sorted({address.thread for address in on_discord if address.thread == address.chat}):
            why = "Hermes did not open them, so they are kept as private threads; a public one starts afresh"
            report.leave(f"The context of the Discord threads {', '.join(threads)}, if they are public", why)

    def _locate_session(self, state: HermesState, session: HermesRow) -> tuple[Destination, str]:
        """Returns the session's destination, and Hermes's key for its chat if it has one. Raises `ValueError`."""
        session = _before_compressions(state, session)
        key = str(session["session_key"] or "")
        origin = {"user_id": session["user_id"], **mapping(decoded(session["origin_json"]))}
        match _key_parts(key):
            case ["agent", profile, *_] if profile not in ("main", self._profile):
                raise ValueError(f"of the profile {profile}, which is imported from its own folder")
            case ["agent", _, channel, kind, chat, *rest] if channel != "local":
                # The rest of the key is a thread, a person who has a session to themselves, or both.
                has_thread = (
                    kind in ("dm", "thread") or session["thread_id"] or origin.get("thread_id") or len(rest) > 1
                )
                thread = rest.pop(0) if has_thread and rest else ""
                known = {**origin, **self._opened_threads.get(thread, {}), "chat_type": kind}
                destination = locate(self.accounts, channel, chat, thread, known)
                if rest and not destination.user:
                    person = rest[0]
                    name = one_line(str(origin.get("user_name") or person), 64)
                    destination = Destination(replace(destination.address, person=person), name=name)
                return destination, key
        source = _source(session)
        is_subagent = session["parent_session_id"] and not key  # a session that /new began has a parent too
        if source in _AT_THE_DESK and not is_subagent:
            return Destination(TERMINAL, TERMINAL_USER, "You"), ""
        if source == "telegram" and session["user_id"] and not session["parent_session_id"]:  # from before keys
            return locate(self.accounts, source, str(session["user_id"]), "", origin), ""
        raise ValueError(f"from {source}, with no chat to go on in")


def _is_routed(session: HermesRow, key: str, routes: dict[str, Any]) -> bool:
    """Returns whether Hermes would give its chat's next message to this session."""
    if key in routes:
        return bool(routes[key] == session["id"])
    return bool(key) and session["ended_at"] is None


def _before_compressions(state: HermesState, session: HermesRow) -> HermesRow:
    """Returns the session itself, or if a compression began it without a key, the earlier one that names its chat."""
    seen = {session["id"]}
    while not session["session_key"]:
        parent = state.session(session["parent_session_id"])
        if parent is None or parent["end_reason"] != "compression" or parent["id"] in seen:
            break
        seen.add(parent["id"])
        session = parent
    return session


def _source(session: HermesRow) -> str:
    """Returns where a session came from. Hermes files its terminal, its app and its jobs alike under "local"."""
    if session["source"] != "local":
        return str(session["source"])
    if session["user_id"] == _SCHEDULER:
        return "cron"
    return "local" if session["created_source"] in (None, "", "unknown") else str(session["created_source"])


def _key_parts(key: str) -> list[str]:
    """Splits a session's key, and leaves out the workspace's id that may stand before a Slack chat's."""
    match key.split(":"):
        case ["agent", profile, "slack", kind, workspace, *rest] if workspace.startswith(("T", "E")):
            return ["agent", profile, "slack", kind, *rest]
        case parts:
            return parts
