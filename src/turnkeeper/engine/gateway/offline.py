"""The gateway of a command that only changes rows, with no channels and no engine."""

import secrets
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from random import SystemRandom
from typing import TypeVar
from uuid import uuid4

from turnkeeper.core.channel import Channel, Role
from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.errors import SetupError
from turnkeeper.core.push import Push, Pushed, PushRefused
from turnkeeper.core.rows import Pairing, Schedule, SetAside
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.tool_effects import CreateSchedule, EditSchedule
from turnkeeper.engine.conversation import access
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.features.jobs import overseeing
from turnkeeper.engine.features.pushing import storing
from turnkeeper.engine.features.pushing.chats import Directory
from turnkeeper.engine.features.schedules import due, editing
from turnkeeper.engine.gateway import schedules as scheduling
from turnkeeper.engine.gateway.people import shut_out
from turnkeeper.engine.gateway.schedules import ScheduleChange
from turnkeeper.engine.views import background, fates, lists, people, status, transcript, workload
from turnkeeper.engine.views.lookup import NotFound
from turnkeeper.store.db.store import Store
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import accounts, aside, browse, link_codes, schedules, sign_ins
from turnkeeper.store.queries.conversations import ConversationRows
from turnkeeper.store.queries.people import set_token, token

T = TypeVar("T")

LINK_LIFE_S = link_codes.LIFE_S


class OperatorGateway:
    """The gateway of a command. What cannot be done raises `SetupError`, in words for the operator."""

    def __init__(self, store: Store, now: Callable[[], float] = time.time) -> None:
        self._store = store
        self._run = store.run_now
        self._now = now

    # Conversations.

    def conversations(self, limit: int) -> list[status.Summary]:
        """Lists the conversations with unfinished work, and then the latest of the others."""
        return self._run(lambda tx: lists.unfinished_first(tx, limit, self._now(), SettingsByChat()))

    def workload(self) -> workload.Workload:
        return self._run(lambda tx: workload.of(tx, self._now()))

    def account(self, conversation_id: int | None, number: int | None) -> fates.Account:
        """Tells what became of a message. The latest conversation or message stands in for one that is not given."""

        def read(tx: Transaction) -> fates.Account:
            rows = self._rows(tx, conversation_id or browse.last_written_in(tx))
            message = rows.past.last_text() if number is None else rows.past.message_numbered(number)
            if message is None:
                last = rows.conversation.last_message
                raise SetupError(f"There is no such message. Conversation {rows.id} has {last}.")
            return fates.account(rows, message)

        return self._run(read)

    def transcript(self, conversation_id: int, session: int | None) -> transcript.Transcript:
        return self._run(lambda tx: transcript.of(self._store, self._rows(tx, conversation_id), session))

    def _rows(self, tx: Transaction, conversation_id: int | None) -> ConversationRows:
        if conversation_id is None:
            conversation = next(iter(browse.latest(tx, 1)), None)
        else:
            conversation = browse.conversation(tx, conversation_id)
        if conversation is None:
            raise SetupError("There is no such conversation. `turnkeeper sessions` lists them.")
        return ConversationRows(tx, conversation, self._now())

    # Schedules. Each method returns words that describe them.

    def schedules(self) -> list[str]:
        return [
            f"{editing.describe(one)} [conversation {one.conversation_id}]" for one in self._run(schedules.not_ended)
        ]

    def add_schedule(self, conversation_id: int, wanted: CreateSchedule, options: Options, agent: str = "") -> str:
        """Adds a schedule in the name of the admin who last wrote there, for that agent or else the chat's."""

        def add(tx: Transaction) -> str:
            try:
                rows, schedule = scheduling.add(tx, conversation_id, wanted, options, agent, "", self._now())
            except NotFound as error:
                raise SetupError(f"{error} See `turnkeeper sessions`.") from None
            except ValueError as error:
                raise SetupError(f"That cannot be scheduled: {error}") from None
            return editing.describe(schedule) + editing.note_on_zone(rows, schedule)

        return self._run(add)

    def change_schedule(self, number: int, how: ScheduleChange) -> str:
        return self._on_schedule(
            number, lambda rows, _: editing.change(rows, str(number), how, None), or_removed=how == "resume"
        )

    def edit_schedule(self, wanted: EditSchedule, default_zone: str) -> str:
        return self._on_schedule(wanted.number, lambda rows, one: editing.edit(rows, one, wanted, None, default_zone))

    def run_schedule(self, number: int) -> str:
        return self._on_schedule(number, due.run_now_by_operator)

    def set_check(self, number: int, check: CommandLine, warning_about: Callable[[str, str, str], str]) -> str:
        """Gives a schedule a check. `warning_about` is as in `Options`, but is first given the agent's name."""

        def give(_: ConversationRows, schedule: Schedule) -> str:
            editing.set_check(schedule, check, None)
            return editing.announce_check(
                schedule, warning_about(schedule.belongs_to, check.text, schedule.link.folder)
            )

        return self._on_schedule(number, give)

    def remove_check(self, number: int) -> str:
        return self._on_schedule(number, lambda _, schedule: editing.remove_check(schedule, None))

    def _on_schedule(
        self, number: int, act: Callable[[ConversationRows, Schedule], str], *, or_removed: bool = False
    ) -> str:
        def change(tx: Transaction) -> str:
            try:
                return act(*scheduling.locked(tx, number, self._now(), or_removed=or_removed))
            except NotFound as error:
                raise SetupError(f"{error} See `turnkeeper schedules list`.") from None
            except ValueError as error:
                raise SetupError(f"That did not work: {error}") from None

        return self._run(change)

    # Pushing in. `channels` are those that the gateway serves when it runs; they are not started here.

    def push(self, push: Push, options: Options, channels: Sequence[Channel]) -> Pushed:
        """Stores a post or a run for any chat, unless its id has come before."""
        _ = push.digest  # before the transaction
        try:
            _, pushed = self._run(lambda tx: storing.store(Directory(tx, options, channels), push, self._now()))
        except PushRefused as refusal:
            raise SetupError(str(refusal)) from None
        return pushed

    def rehearse(self, push: Push, options: Options, channels: Sequence[Channel]) -> tuple[str, Role | None]:
        """Returns the chat that a push would go to, and the rights of its run. Raises `PushRefused`."""
        return self._run(lambda tx: storing.rehearse(Directory(tx, options, channels), push))

    # Jobs.

    def jobs(self, limit: int) -> list[background.JobSummary]:
        """Lists the running jobs, and then the latest of the others."""
        return self._run(lambda tx: background.running_first(tx, limit, self._now()))

    def job(self, number: int) -> background.JobAccount:
        return self._about_job(lambda tx: background.account(tx, number, self._now()))

    def stop_job(self, number: int) -> bool:
        """Has the job stopped by whichever engine runs it, or next does. Returns False if it has ended already."""
        return self._about_job(lambda tx: overseeing.ask_to_stop(tx, background.numbered(tx, number), self._now()))

    def _about_job(self, operation: Callable[[Transaction], T]) -> T:
        try:
            return self._run(operation)
        except NotFound as error:
            raise SetupError(f"{error} `turnkeeper jobs` lists them.") from None

    # Channels, and the updates that they set aside.

    def faults_of(self, channel: str) -> list[str]:
        """Returns why that channel could not receive, when an engine last listened to it."""
        return [poller.fault for poller in self._run(accounts.faults) if poller.channel == channel]

    def all_set_aside(self) -> list[SetAside]:
        updates, _ = self._run(partial(aside.latest, limit=accounts.SET_ASIDE_KEPT))
        return updates

    def set_aside(self, number: int) -> SetAside | None:
        return self._run(partial(aside.numbered, number=number))

    def replay_set_aside(self, number: int | None) -> int:
        """Has the engine try that update again, or all if no number is given. Returns how many there are."""
        return self._run(partial(aside.mark_for_replay, number=number))

    def drop_set_aside(self, number: int | None) -> int:
        """Deletes that update, or all if no number is given. Returns how many there were."""
        return self._run(partial(aside.drop, number=number))

    # Letting the admin in.

    def admin_token(self, *, new: bool = False) -> str:
        """Returns the token that holds unless the settings name one."""
        return self._lasting("http", lambda: secrets.token_urlsafe(24), new=new)

    def sign_in_link(self, url: str) -> str:
        """Returns a link that signs in to the page at that address, once and within `LINK_LIFE_S`."""
        return f"{url}/signin?code={self._run(lambda tx: link_codes.issue(tx, self._now()))}"

    def without_admin(self, roles: Mapping[tuple[str, str], Role], channels: Iterable[str]) -> list[str]:
        return self._run(lambda tx: access.without_admin(tx, roles, channels))

    def first_admin_code(self, roles: Mapping[tuple[str, str], Role], channels: Iterable[str]) -> str | None:
        """Returns the code that makes its sender an admin, or None if each of those channels has one."""
        return self._run(lambda tx: access.first_admin_code(tx, roles, channels, SystemRandom()))

    # Signing in to a model's provider.

    def host_id(self) -> str:
        """Returns this installation's id, which OpenAI asks for."""
        return self._lasting("host id", lambda: uuid4().urn)

    def tokens_of(self, provider: str) -> dict[str, str] | None:
        return self._run(lambda tx: sign_ins.read(tx, provider))

    def set_tokens_of(self, provider: str, tokens: dict[str, str] | None) -> None:
        self._run(lambda tx: sign_ins.write(tx, provider, tokens))

    def _lasting(self, name: str, make: Callable[[], str], *, new: bool = False) -> str:
        """Returns the value that is stored under that name. It is made when it is first needed."""

        def read_or_make(tx: Transaction) -> str:
            value = token(tx, name)
            if new or not value:
                value = make()
                set_token(tx, name, value)
            return value

        return self._run(read_or_make)

    # People.

    def access(self) -> people.Access:
        return self._run(lambda tx: people.access(tx, self._now()))

    def approve(self, code: str) -> Pairing:
        """Lets in, as a guest, the person who was given that code."""
        return self._run(lambda tx: access.approve(tx, code, self._now()))

    def revoke(self, who: str) -> str:
        """Shuts out the person with that id or pending code, and has their jobs stopped. Returns their name."""
        return self._run(lambda tx: shut_out(tx, who, self._now()))

    def kept_about(self, channel: str, platform_id: str) -> people.Kept:
        return self._run(lambda tx: people.kept(tx, people.subject(tx, channel, platform_id)))

    def forget(
        self, channel: str, platform_id: str, remove_files: Callable[[people.TheirFiles], None]
    ) -> people.Forgotten:
        """Ends a person's work, and erases them. `remove_files` clears the workspace, and is called twice."""
        from turnkeeper.engine.features import forgetting  # no other command should wait for these to load
        from turnkeeper.store.maintenance import erasure

        who = self._run(lambda tx: people.subject(tx, channel, platform_id))
        cuts = forgetting.halt(self._store, who, self._now())
        message_ids, turn_ids = self._run(partial(erasure.rows_in_jobs, who=who))
        theirs = people.TheirFiles(
            person_ids=who.people,
            message_ids=message_ids | {message_id for cut in cuts for message_id in cut.messages},
            turn_ids=turn_ids | {turn_id for cut in cuts for turn_id in cut.turns},
            was_posted_by_them=partial(forgetting.was_posted_by, who),
        )
        remove_files(theirs)  # before the rows, by which they are found
        forgetting.erase(self._store, who, cuts, self._now())
        stayed_silent = self._run(partial(erasure.drop_person, who=who))
        if self._store.shared:
            lingering = people.Lingering.IN_POSTGRESQL
        elif erasure.rewrite_file(self._store.database.connection):
            lingering = people.Lingering.NOWHERE
        else:
            lingering = people.Lingering.IN_SQLITE
        remove_files(theirs)  # what a tool wrote while its turn was being ended
        return people.Forgotten(wrote_meanwhile=not stayed_silent, lingering=lingering)
