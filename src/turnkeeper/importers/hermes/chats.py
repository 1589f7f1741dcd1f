"""Which conversation here each of Hermes's sessions belongs to."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from turnkeeper.config.settings import Settings
from turnkeeper.core.channel import Address
from turnkeeper.core.errors import SetupError
from turnkeeper.core.text import count, one_line
from turnkeeper.importers.hermes.access import CHAT, USER, bots
from turnkeeper.importers.hermes.hermes_state import Record, State
from turnkeeper.importers.hermes.report import Report
from turnkeeper.importers.hermes.source import Source, decoded, mapping

TERMINAL = Address("terminal", "main", "main")
TERMINAL_USER = "local"

# Where the owner talks to Hermes on its own machine. It says just "local" when it has not noted which of them it was.
_AT_THE_DESK = ("cli", "tui", "gui", "desktop", "local")
_SCHEDULER = "cron-owner"  # the user that Hermes runs its jobs as


@dataclass(frozen=True)
class Place:
    address: Address
    user: str = ""  # whose private chat it is
    name: str = ""  # of who speaks there, if only one does


def accounts(source: Source, settings: Settings, report: Report) -> dict[str, str]:
    """By channel. A bot that is set up here already is the one that the chats go on with."""
    found = {}
    for channel in bots(source):
        token = getattr(settings, f"{channel}_bot_token").get_secret_value() or str(source.option(channel, "bot_token"))
        if channel == "discord":
            from turnkeeper.channels.discord.channel import bot_id

            try:
                found[channel] = bot_id(token)
            except SetupError as error:
                report.leave("The chats on discord", str(error))
        elif channel == "slack":
            from turnkeeper.channels.slack.translate import ACCOUNT

            found[channel] = ACCOUNT
        elif bot := re.match(r"[0-9]+(?=:)", token):
            found[channel] = bot[0]
    return found


def locate(accounts: dict[str, str], channel: str, chat: str, thread: str, origin: Record) -> Place:
    """Raises `ValueError`."""
    if channel not in accounts:
        raise ValueError(f"there is no {channel} bot here")
    if channel == "discord" and thread:
        # Under its channel, a private thread's history could be searched from there. Hermes does not note the kind.
        chat = str(origin.get("parent_chat_id") or thread) if origin.get("auto_thread_created") else thread
    if not (re.fullmatch(CHAT[channel], chat) and re.fullmatch(r"[0-9.]*", thread)):
        raise ValueError(f"the id of the {channel} chat is not known")
    private = {
        "telegram": not chat.startswith("-"),
        "discord": origin.get("chat_type") == "dm",
        "slack": chat.startswith("D"),
    }[channel]
    if channel == "telegram" and thread == "1" and not private:  # Hermes's name for a forum's general topic
        thread = ""
    user = (chat if channel == "telegram" else str(origin.get("user_id") or "")) if private else ""
    if private and not re.fullmatch(USER[channel], user):
        raise ValueError(f"it is not known whose {channel} chat it is")
    name = one_line(str(origin.get("user_name") or user), 64) if private else ""
    return Place(Address(channel, accounts[channel], chat, thread), user, name)


class Chats:
    def __init__(self, state: State | None, accounts: dict[str, str], profile: str, report: Report) -> None:
        self.state, self.accounts, self._profile = state, accounts, profile
        self.places: dict[Address, Place] = {}
        self.current: dict[Address, str] = {}  # the session that each would go on with
        self.sessions = self.messages = 0
        self._opened: dict[str, Record] = {}  # the threads that Hermes opened, as its first session in each saw them
        if state:
            self._survey(state, report)

    def _survey(self, state: State, report: Report) -> None:
        routes = {row["session_key"]: mapping(decoded(row["entry_json"])).get("session_id") for row in state.routes()}
        left: Counter[str] = Counter()
        origins = (mapping(decoded(session["origin_json"])) for session in state.sessions())
        self._opened = {str(one.get("thread_id")): one for one in origins if one.get("auto_thread_created")}
        for session in state.sessions():
            size = state.extent(session["id"])[0]
            try:
                place, key = self._place(state, session)
            except ValueError as error:
                left[str(error)] += bool(size)
                continue
            self.places.pop(place.address, None)  # the latest comes last, and decides a group's rules
            self.places[place.address] = place
            self.sessions, self.messages = self.sessions + bool(size), self.messages + size
            follows = session["parent_session_id"] and session["parent_session_id"] == self.current.get(place.address)
            routed = routes[key] == session["id"] if key in routes else key and session["ended_at"] is None
            if routed or (
                follows and (state.session(session["parent_session_id"]) or {})["end_reason"] == "compression"
            ):
                self.current[place.address] = session["id"]
        for why, number in (+left).items():
            report.leave(count(number, "session"), why)
        if unsure := sorted({a.thread for a in self.places if a.channel == "discord" and a.thread == a.chat}):
            why = "Hermes did not open them, so they are kept as private threads; a public one starts afresh"
            report.leave(f"The context of the Discord threads {', '.join(unsure)}, if they are public", why)

    @property
    def groups(self) -> list[Address]:
        return [address for address, place in self.places.items() if not place.user]

    def __iter__(self) -> Iterator[tuple[Record, Place]]:
        for session in self.state.sessions() if self.state else ():
            assert self.state
            try:
                place, _ = self._place(self.state, session)
            except ValueError:
                continue
            yield session, place

    def _place(self, state: State, session: Record) -> tuple[Place, str]:
        """With Hermes's key for it. Raises `ValueError`."""
        seen = {session["id"]}
        while not session["session_key"] and (parent := state.session(session["parent_session_id"])):
            if parent["end_reason"] != "compression" or parent["id"] in seen:
                break
            seen.add((session := parent)["id"])
        key, source = str(session["session_key"] or ""), _source(session)
        origin = {"user_id": session["user_id"], **mapping(decoded(session["origin_json"]))}
        match _key_parts(key):
            case ["agent", profile, *_] if profile not in ("main", self._profile):
                raise ValueError(f"of the profile {profile}, which is imported from its own folder")
            case ["agent", _, channel, kind, chat, *rest] if channel != "local":
                threaded = kind in ("dm", "thread") or session["thread_id"] or origin.get("thread_id") or rest[1:]
                thread = rest.pop(0) if threaded and rest else ""
                known = {**origin, **self._opened.get(thread, {}), "chat_type": kind}
                place = locate(self.accounts, channel, chat, thread, known)
                if rest and not place.user:
                    name = one_line(str(origin.get("user_name") or rest[0]), 64)
                    place = Place(replace(place.address, person=rest[0]), name=name)
                return place, key
        is_subagent = session["parent_session_id"] and not key  # a session that /new began has a parent too
        if source in _AT_THE_DESK and not is_subagent:
            return Place(TERMINAL, TERMINAL_USER, "You"), ""
        if source == "telegram" and session["user_id"] and not session["parent_session_id"]:  # from before keys
            return locate(self.accounts, source, str(session["user_id"]), "", origin), ""
        raise ValueError(f"from {source}, with no chat to go on in")


def _source(session: Record) -> str:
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
