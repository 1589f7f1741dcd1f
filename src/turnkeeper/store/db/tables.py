"""Declares the tables. A change here needs a migration, and a test compares the two.

`core.rows` says what the columns mean.
"""

from dataclasses import fields
from typing import Annotated, Any

from pydantic import Discriminator
from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    UniqueConstraint,
)

from turnkeeper.core.acp import AcpSession
from turnkeeper.core.agent import Effort
from turnkeeper.core.approval import Question, Verdict
from turnkeeper.core.channel import Address, Attachment, Chunk, Content, Role
from turnkeeper.core.context import View
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Body
from turnkeeper.core.retry import Retry
from turnkeeper.core.rows import Deletion, DeliveryKind, JobKind, LastRun, MessageKind, Summary, When
from turnkeeper.core.rules import Rule
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.states import DeliveryState, Ending, JobState, Mode, Phase, State
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.core.web_push import Subscription
from turnkeeper.store.db.columns import AgentLabel, Document, Id, Prose, Word

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
    }
)


def _table(name: str, *parts: Any) -> Table:
    return Table(name, metadata, Column("id", Id, primary_key=True), *parts)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _added(name: str, kind: Any, default: str) -> Column[Any]:
    """Returns a required column that a migration added. The default is for the rows from before that."""
    return Column(name, kind, nullable=False, server_default=default)


def _ref(name: str, table: str, *, nullable: bool = False) -> Column[int]:
    return Column(name, Id, ForeignKey(f"{table}.id"), nullable=nullable)


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    """Returns an index of only those rows that meet the condition, which `schema.create` adds to the statement.

    SQLAlchemy's own way, `postgresql_where`, would import PostgreSQL's dialect at every start.
    """
    return Index(name, *columns, unique=unique, info={"where": where})


def _referring(table: str, column: str) -> Index:
    """Returns an index by which to find the rows that refer to one that is pruned.

    The database looks for them too before it deletes a row, and without an index it would read the whole table.
    """
    return _partial(f"{table}_by_{column}", column, where=f"{column} IS NOT NULL")


people = _table(
    "people",
    _required("name", Prose),
    Column("role", Word(Role)),
    Column("vouched", Word(Role)),
    Column("same_as", Id),
    _added("zone", Prose, ""),
    _partial("linked_people", "same_as", where="same_as IS NOT NULL"),
    _partial("granted_people", "role", where="role IS NOT NULL"),
    _partial("vouched_people", "vouched", where="vouched IS NOT NULL"),
)

# Who a person is on a channel. Each person has one, and `people.same_as` links the accounts of one human.
identities = _table(
    "identities",
    _ref("person_id", "people"),
    _required("channel", Prose),
    _required("platform_id", Prose),
    UniqueConstraint("channel", "platform_id"),
    Index("identities_of_people", "person_id"),
)

pollers = _table(
    "pollers",
    _required("channel", Prose),
    _required("account", Prose),
    _required("owner", Prose),
    _required("epoch", Integer),
    _added("first_at", Double, "0"),
    _added("heard_at", Double, "0"),
    _added("fault", Prose, ""),
    UniqueConstraint("channel", "account"),
)

# What each channel account keeps of its own, such as its cursor and its keys. Only its channel can read the values.
channel_values = _table(
    "channel_values",
    _required("channel", Prose),
    _required("account", Prose),
    _required("key", Prose),
    _required("value", LargeBinary),
    UniqueConstraint("channel", "account", "key"),
)

# The nodes that share a PostgreSQL store, each with the channel accounts that it serves.
nodes = _table("nodes", _required("name", Prose), _required("accounts", Document(tuple[str, ...])))

overheard = _table(
    "overheard",
    _required("key", Prose),
    _required("place", Prose),
    _required("name", Prose),
    _required("text", Prose),
    _required("at", Double),
    _added("files", Document(tuple[Attachment, ...]), "[]"),
    _added("sender", Prose, ""),
    UniqueConstraint("key"),
    Index("overheard_by_place", "place", "id"),
)

conversations = _table(
    "conversations",
    _required("channel", Prose),
    _required("account", Prose),
    _required("chat", Prose),
    _required("thread", Prose),
    _required("person", Prose),
    _required("private", Boolean),
    Column("owner", Prose),
    _required("epoch", Integer),
    Column("session_id", Id),
    Column("mode", Word(Mode)),
    Column("model", Prose),
    Column("agent", Prose),
    Column("folder", Prose),
    Column("fallback", Prose),
    _required("retry", Document(Retry)),
    Column("parked_until", Double),
    Column("summary", Word(Summary)),
    Column("preview_id", Id),
    _required("last_message", Integer),
    _required("last_event", Integer),
    _added("active_at", Double, "0"),
    Column("person_id", Id),
    _added("heard", Id, "0"),
    Column("effort", Word(Effort)),
    Column("job_id", Id),
    Column("unrecorded_from", Integer),
    Column("summary_for", Id),
    Column("belongs_to", Prose),
    Column("voice", Boolean),
    _added("title", Prose, ""),
    _added("pinned", Boolean, "0"),
    _added("last_news", Integer, "0"),
    _added("last_read", Integer, "0"),
    Column("deletion", Word(Deletion)),
    Column("alive_at", Double),
    _partial("conversations_pinned", "active_at", where="pinned"),
    _partial("conversations_unread", "active_at", where="last_news > last_read"),
    _partial("conversations_to_erase", "deletion", where="deletion = 'under_way'"),
    _partial("conversations_of_people", "person_id", where="person_id IS NOT NULL"),
    Index("conversations_by_activity", "active_at"),
    UniqueConstraint("channel", "account", "chat", "thread", "person"),
    _partial("conversations_parked", "parked_until", where="parked_until IS NOT NULL"),
    _partial("conversations_to_summarise", "summary", where="summary IS NOT NULL"),
)

sessions = _table(
    "sessions",
    _ref("conversation_id", "conversations"),
    _required("number", Integer),
    _required("started_at", Double),
    _required("title", Prose),
    _required("view", Document(View)),
    _required("link", Document(AcpSession)),
    _required("last_entry", Integer),
    Column("base_id", Id),
    _added("base_entry", Integer, "0"),
    _added("preamble", Prose, ""),
    _added("audience", Prose, ""),
    _added("outside", Boolean, "1"),
    _added("belongs_to", Prose, BUILTIN),
    _added("noted", Integer, "0"),
    UniqueConstraint("conversation_id", "number"),
)

turns = _table(
    "turns",
    _ref("conversation_id", "conversations"),
    _ref("session_id", "sessions"),
    _ref("initiator_id", "people", nullable=True),
    Column("model", AgentLabel, key="agent", nullable=False),  # "model" in the database, and `agent` in the code
    _required("opened_at", Double),
    _required("phase", Word(Phase)),
    _required("step", Integer),
    _required("responses", Integer),
    _required("restarts", Integer),
    _required("resumes", Integer),
    _required("unbegun", Document(tuple[str, ...])),
    _required("begun", Document(tuple[str, ...])),
    Column("progress_id", Id),
    Column("ending", Word(Ending)),
    Column("ended_at", Double),
    Column("approval_id", Id),
    _added("failures", Document(dict[str, int]), "{}"),
    Index("turns_by_initiator", "initiator_id", "opened_at"),
    Index("turns_by_session", "session_id"),
    Index("turns_by_conversation", "conversation_id"),
    _partial("one_open_turn", "conversation_id", where="ended_at IS NULL", unique=True),
)

# The ledger. It has no foreign keys, since its rows stay when a job is pruned.
spending = _table(
    "spending",
    _required("at", Double),
    Column("person_id", Id),
    _required("shared_by", Integer),
    _required("session_id", Id),
    Column("turn_id", Id),
    Column("job_id", Id),
    Column("schedule_id", Id),
    _required("model", Prose),
    _required("server", Prose),
    _required("read", Integer),
    _required("cached", Integer),
    _required("written", Integer),
    _required("cache_written", Integer),
    Column("cost", Double),
    Index("spending_of_people", "person_id", "at"),
    Index("spending_of_sessions", "session_id", "turn_id"),
    _partial("spending_of_jobs", "at", where="job_id IS NOT NULL"),
)

messages = _table(
    "messages",
    _ref("conversation_id", "conversations"),
    _required("number", Integer),
    _required("key", Prose),
    _required("kind", Word(MessageKind)),
    _required("platform_id", Prose),
    _required("reply_to", Prose),
    _ref("sender_id", "people", nullable=True),
    _required("sender_name", Prose),
    Column("role", Word(Role)),
    _required("content", Document(Content)),
    _required("sent_at", Double),
    _required("stored_at", Double),
    _required("bundle", Integer),
    _required("held_until", Double),
    Column("mode", Word(Mode)),
    _required("state", Word(State)),
    _ref("turn_id", "turns", nullable=True),
    Column("entry", Integer),
    _required("fetched", Boolean),
    Column("receipt", Word(State)),
    Column("settled_at", Double),
    Column("schedule_id", Id),
    Column("job_id", Id),
    Column("unspoken", Prose),
    UniqueConstraint("key"),
    UniqueConstraint("conversation_id", "number"),
    Index("messages_by_platform_id", "conversation_id", "platform_id"),
    Index("messages_by_turn", "turn_id"),
    _partial("inbox", "conversation_id", "number", where="settled_at IS NULL"),
    _partial("posts", "conversation_id", "number", where="kind = 'post'"),
    _partial("undeliverable", "conversation_id", where="state = 'undeliverable'"),
    _partial("messages_unspoken", "conversation_id", where="unspoken IS NOT NULL"),
)

# The record: all that was said and done in each session.
entries = _table(
    "entries",
    _ref("session_id", "sessions"),
    _required("number", Integer),
    _ref("turn_id", "turns", nullable=True),
    _required("at", Double),
    _required("body", Document(Annotated[Body, Discriminator("kind")])),
    UniqueConstraint("session_id", "number"),
    _referring("entries", "turn_id"),
)

deliveries = _table(
    "deliveries",
    _ref("conversation_id", "conversations"),
    _ref("turn_id", "turns", nullable=True),
    _required("kind", Word(DeliveryKind)),
    _required("chunk", Document(Chunk)),
    _required("queued_at", Double),
    Column("topic", Prose),
    _ref("replaces_id", "deliveries", nullable=True),
    _required("state", Word(DeliveryState)),
    Column("platform_id", Prose),
    _required("attempts", Integer),
    _required("repeats", Integer),
    _required("due_at", Double),
    Column("done_at", Double),
    Column("tried_at", Double),
    _added("delayed_at", Double, "0"),
    Column("message", Integer),
    Column("job_id", Id),
    Index("deliveries_in_order", "conversation_id", "id"),
    Index("deliveries_by_turn", "turn_id"),
    _referring("deliveries", "replaces_id"),
    _referring("deliveries", "job_id"),
    _partial("deliveries_by_platform_id", "conversation_id", "platform_id", where="platform_id IS NOT NULL"),
    _partial("deliveries_of_posts", "conversation_id", "message", where="message IS NOT NULL"),
    _partial("deliveries_by_topic", "conversation_id", "queued_at", where="topic IS NOT NULL"),
    _partial("outbox", "conversation_id", "id", where="done_at IS NULL"),
)

events = _table(
    "events",
    _ref("conversation_id", "conversations"),
    _required("number", Integer),
    _required("at", Double),
    _required("kind", Word(State, EventKind)),
    Column("message", Integer),
    _ref("turn_id", "turns", nullable=True),
    _required("detail", Prose),
    Column("delivery_id", Id),
    Column("call_id", Prose),
    UniqueConstraint("conversation_id", "number"),
    _partial("events_of_messages", "conversation_id", "message", where="message IS NOT NULL"),
    _referring("events", "turn_id"),
    _referring("events", "delivery_id"),
    _partial("skipped_runs", "at", where="kind = 'schedule_skipped'"),
)

marks = _table(
    "marks",
    _required("key", Prose),
    _ref("session_id", "sessions"),
    _required("entry", Integer),
    _required("message", Integer),
    _required("event", Integer),
    _added("ambiguous", Boolean, "0"),
    _referring("marks", "session_id"),
    UniqueConstraint("key"),
)

open_requests = _table(
    "open_requests",
    _required("digest", Prose),
    _ref("session_id", "sessions"),
    _required("message", Integer),
    _required("event", Integer),
    Column("node", Prose),
    Index("open_requests_by_digest", "digest"),
)

# The bytes of the files that people and agents send.
attachments = _table(
    "attachments",
    _ref("message_id", "messages"),
    _required("path", Prose),
    _required("data", LargeBinary),
    UniqueConstraint("path"),
    _referring("attachments", "message_id"),
)

pairings = _table(
    "pairings",
    _required("code", Prose),
    _required("channel", Prose),
    _required("platform_id", Prose),
    _required("name", Prose),
    _ref("conversation_id", "conversations"),
    _required("expires_at", Double),
    UniqueConstraint("code"),
    UniqueConstraint("channel", "platform_id"),
)

approvals = _table(
    "approvals",
    _ref("conversation_id", "conversations"),
    _ref("origin_id", "conversations"),
    _ref("turn_id", "turns", nullable=True),
    Column("owner", Prose),
    _required("question", Document(Question)),
    _required("expires_at", Double),
    _required("delivery_id", Id),
    Column("verdict", Word(Verdict)),
    Column("answer", Prose),
    _ref("answered_by", "people", nullable=True),
    Column("closed_at", Double),
    _referring("approvals", "conversation_id"),
    _referring("approvals", "origin_id"),
    _referring("approvals", "turn_id"),
    _partial("open_approvals", "conversation_id", where="closed_at IS NULL"),
    _partial("asked_approvals", "origin_id", where="closed_at IS NULL"),
)

memories = _table(
    "memories",
    _ref("person_id", "people", nullable=True),
    _ref("conversation_id", "conversations", nullable=True),  # a group keeps its own
    _required("text", Prose),
    _required("saved_at", Double),
    _added("outside", Boolean, "1"),
    _added("belongs_to", Prose, BUILTIN),
    Index("memories_by_owner", "person_id", "conversation_id"),
    _referring("memories", "conversation_id"),
)

# The rules that an "always allow" makes.
permits = _table(
    "permits",
    _ref("person_id", "people"),
    _required("rule", Document(Rule)),
    Column("session_id", Id),
    _added("belongs_to", Prose, BUILTIN),
)

schedules = _table(
    "schedules",
    _ref("conversation_id", "conversations"),
    _ref("person_id", "people"),
    _required("role", Word(Role)),
    _required("agent", Prose),
    _required("text", Prose),
    _required("when", Document(When)),
    _required("due_at", Double),
    _required("link", Document(AcpSession)),
    _required("paused", Boolean),
    _required("failures", Integer),
    Column("ended_at", Double),
    _added("outside", Boolean, "1"),
    _added("check", Document(CommandLine | None), "null"),
    _added("last", Document(LastRun), "{}"),
    _referring("schedules", "conversation_id"),
    _added("belongs_to", Prose, BUILTIN),
    _partial("schedules_by_time", "due_at", where="ended_at IS NULL"),
    _partial("schedules_of_conversations", "conversation_id", where="ended_at IS NULL"),
)

jobs = _table(
    "jobs",
    _required("key", Prose),
    _required("kind", Word(JobKind)),
    _required("state", Word(JobState)),
    _ref("conversation_id", "conversations"),
    _required("parent_id", Id),
    _ref("chat_id", "conversations"),
    _ref("person_id", "people"),
    _required("role", Word(Role)),
    _required("task", Prose),
    _required("started_at", Double),
    _required("due_at", Double),
    _required("origin", Prose),
    Column("schedule_id", Id),
    _required("on_request", Boolean),
    Column("turn_id", Id),
    Column("session_id", Id),
    _required("depth", Integer),
    _required("chain", Integer),
    _required("output", Prose),
    _required("digest", Prose),
    _required("outcome", Prose),
    _required("result", Prose),
    Column("ended_at", Double),
    _added("belongs_to", Prose, BUILTIN),
    UniqueConstraint("key"),
    Index("jobs_of_chats", "chat_id", "id"),
    _referring("jobs", "conversation_id"),
    _partial("running_jobs", "chat_id", where="ended_at IS NULL"),
)

push_ids = _table(
    "push_ids",
    _required("key", Prose),
    _required("digest", Prose),
    _required("conversation_id", Id),
    _required("at", Double),
    Column("message", Integer),
    Column("job_id", Id),
    UniqueConstraint("key"),
)

# Small values by name: the codes and tokens that we issue, sign-ins, and how far pruning or an import has come.
tokens = _table("tokens", _required("name", Prose), _required("value", Prose), UniqueConstraint("name"))

browsers = _table(
    "browsers",
    _required("key", Prose),
    _required("token_mark", Prose),
    _required("signed_in_at", Double),
    _required("signed_out", Boolean),
    _required("push_key", Prose),
    _required("subscription", Document(Subscription | None)),
    _required("told", Document(dict[int, int])),
    _required("due_at", Double),
    _required("failures", Integer),
    _required("problem", Prose),
    UniqueConstraint("key"),
)

# The updates that could not be translated or admitted.
set_aside = _table(
    "set_aside",
    _required("channel", Prose),
    _required("account", Prose),
    _required("at", Double),
    _required("cause", Prose),
    _required("data", LargeBinary),
    _added("key", Prose, ""),
    _added("sender", Prose, ""),
    _added("replay", Boolean, "0"),
    Index("set_aside_to_replay", "replay"),
)

# The columns that make up a conversation's `Address`, in the order of its fields.
ADDRESS_COLUMNS = [conversations.c[field.name] for field in fields(Address)]

# The condition that a conversation is one in which people talk.
IS_A_CHAT = conversations.c.job_id.is_(None)

# The condition that a chat has not been deleted.
IS_KEPT = conversations.c.deletion.is_(None)
