"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "conversations",
        sa.Column("id", ID, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("chat", sa.Text, nullable=False),
        sa.Column("thread", sa.Text, nullable=False),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("private", sa.Boolean, nullable=False),
        sa.Column("owner", sa.Text),
        sa.Column("epoch", sa.Integer, nullable=False),
        sa.Column("session_id", ID),
        sa.Column("mode", sa.Text),
        sa.Column("model", sa.Text),
        sa.Column("agent", sa.Text),
        sa.Column("folder", sa.Text),
        sa.Column("fallback", sa.Text),
        sa.Column("retry", sa.Text, nullable=False),
        sa.Column("parked_until", sa.Double),
        sa.Column("summary", sa.Text),
        sa.Column("preview_id", ID),
        sa.Column("last_message", sa.Integer, nullable=False),
        sa.Column("last_event", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id", name="conversations_pk"),
        sa.UniqueConstraint(
            "channel", "account", "chat", "thread", "person", name="conversations_channel_account_chat_thread_person_uq"
        ),
    )
    op.create_index(
        "conversations_parked",
        "conversations",
        ["parked_until"],
        sqlite_where=sa.text("parked_until IS NOT NULL"),
        postgresql_where=sa.text("parked_until IS NOT NULL"),
    )
    op.create_index(
        "conversations_to_summarise",
        "conversations",
        ["summary"],
        sqlite_where=sa.text("summary IS NOT NULL"),
        postgresql_where=sa.text("summary IS NOT NULL"),
    )
    op.create_table(
        "people",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text),
        sa.PrimaryKeyConstraint("id", name="people_pk"),
    )
    op.create_table(
        "pollers",
        sa.Column("id", ID, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("epoch", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pollers_pk"),
        sa.UniqueConstraint("channel", "account", name="pollers_channel_account_uq"),
    )
    op.create_table(
        "set_aside",
        sa.Column("id", ID, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name="set_aside_pk"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="tokens_pk"),
        sa.UniqueConstraint("name", name="tokens_name_uq"),
    )
    op.create_table(
        "identities",
        sa.Column("id", ID, nullable=False),
        sa.Column("person_id", ID, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("platform_id", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name="identities_person_id_fk"),
        sa.PrimaryKeyConstraint("id", name="identities_pk"),
        sa.UniqueConstraint("channel", "platform_id", name="identities_channel_platform_id_uq"),
    )
    op.create_table(
        "memories",
        sa.Column("id", ID, nullable=False),
        sa.Column("person_id", ID),
        sa.Column("conversation_id", ID),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("saved_at", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], name="memories_conversation_id_fk"),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name="memories_person_id_fk"),
        sa.PrimaryKeyConstraint("id", name="memories_pk"),
    )
    op.create_table(
        "pairings",
        sa.Column("id", ID, nullable=False),
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("platform_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], name="pairings_conversation_id_fk"),
        sa.PrimaryKeyConstraint("id", name="pairings_pk"),
        sa.UniqueConstraint("channel", "platform_id", name="pairings_channel_platform_id_uq"),
        sa.UniqueConstraint("code", name="pairings_code_uq"),
    )
    op.create_table(
        "sessions",
        sa.Column("id", ID, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("view", sa.Text, nullable=False),
        sa.Column("link", sa.Text, nullable=False),
        sa.Column("last_entry", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], name="sessions_conversation_id_fk"),
        sa.PrimaryKeyConstraint("id", name="sessions_pk"),
        sa.UniqueConstraint("conversation_id", "number", name="sessions_conversation_id_number_uq"),
    )
    op.create_table(
        "turns",
        sa.Column("id", ID, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("initiator_id", ID),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("opened_at", sa.Double, nullable=False),
        sa.Column("phase", sa.Text, nullable=False),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("responses", sa.Integer, nullable=False),
        sa.Column("restarts", sa.Integer, nullable=False),
        sa.Column("resumes", sa.Integer, nullable=False),
        sa.Column("unbegun", sa.Text, nullable=False),
        sa.Column("begun", sa.Text, nullable=False),
        sa.Column("progress_id", ID),
        sa.Column("ending", sa.Text),
        sa.Column("ended_at", sa.Double),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], name="turns_conversation_id_fk"),
        sa.ForeignKeyConstraint(["initiator_id"], ["people.id"], name="turns_initiator_id_fk"),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name="turns_session_id_fk"),
        sa.PrimaryKeyConstraint("id", name="turns_pk"),
    )
    op.create_index(
        "one_open_turn",
        "turns",
        ["conversation_id"],
        unique=True,
        sqlite_where=sa.text("ended_at IS NULL"),
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_table(
        "approvals",
        sa.Column("id", ID, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("origin_id", ID, nullable=False),
        sa.Column("turn_id", ID),
        sa.Column("owner", sa.Text),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("delivery_id", ID, nullable=False),
        sa.Column("verdict", sa.Text),
        sa.Column("answer", sa.Text),
        sa.Column("answered_by", ID),
        sa.Column("closed_at", sa.Double),
        sa.ForeignKeyConstraint(["answered_by"], ["people.id"], name="approvals_answered_by_fk"),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], name="approvals_conversation_id_fk"),
        sa.ForeignKeyConstraint(["origin_id"], ["conversations.id"], name="approvals_origin_id_fk"),
        sa.ForeignKeyConstraint(["turn_id"], ["turns.id"], name="approvals_turn_id_fk"),
        sa.PrimaryKeyConstraint("id", name="approvals_pk"),
    )
    op.create_index(
        "open_approvals",
        "approvals",
        ["conversation_id"],
        sqlite_where=sa.text("closed_at IS NULL"),
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", ID, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("turn_id", ID),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("chunk", sa.Text, nullable=False),
        sa.Column("queued_at", sa.Double, nullable=False),
        sa.Column("topic", sa.Text),
        sa.Column("replaces_id", ID),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("platform_id", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("repeats", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("done_at", sa.Double),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], name="deliveries_conversation_id_fk"),
        sa.ForeignKeyConstraint(["replaces_id"], ["deliveries.id"], name="deliveries_replaces_id_fk"),
        sa.ForeignKeyConstraint(["turn_id"], ["turns.id"], name="deliveries_turn_id_fk"),
        sa.PrimaryKeyConstraint("id", name="deliveries_pk"),
    )
    op.create_index(
        "deliveries_by_topic",
        "deliveries",
        ["conversation_id", "queued_at"],
        sqlite_where=sa.text("topic IS NOT NULL"),
        postgresql_where=sa.text("topic IS NOT NULL"),
    )
    op.create_index("deliveries_in_order", "deliveries", ["conversation_id", "id"])
    op.create_index(
        "outbox",
        "deliveries",
        ["conversation_id", "id"],
        sqlite_where=sa.text("done_at IS NULL"),
        postgresql_where=sa.text("done_at IS NULL"),
    )
    op.create_table(
        "entries",
        sa.Column("id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("turn_id", ID),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name="entries_session_id_fk"),
        sa.ForeignKeyConstraint(["turn_id"], ["turns.id"], name="entries_turn_id_fk"),
        sa.PrimaryKeyConstraint("id", name="entries_pk"),
        sa.UniqueConstraint("session_id", "number", name="entries_session_id_number_uq"),
    )
    op.create_table(
        "events",
        sa.Column("id", ID, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("message", sa.Integer),
        sa.Column("turn_id", ID),
        sa.Column("detail", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], name="events_conversation_id_fk"),
        sa.ForeignKeyConstraint(["turn_id"], ["turns.id"], name="events_turn_id_fk"),
        sa.PrimaryKeyConstraint("id", name="events_pk"),
        sa.UniqueConstraint("conversation_id", "number", name="events_conversation_id_number_uq"),
    )
    op.create_index(
        "events_of_messages",
        "events",
        ["conversation_id", "message"],
        sqlite_where=sa.text("message IS NOT NULL"),
        postgresql_where=sa.text("message IS NOT NULL"),
    )
    op.create_index(
        "events_of_turns",
        "events",
        ["turn_id"],
        sqlite_where=sa.text("message IS NULL"),
        postgresql_where=sa.text("message IS NULL"),
    )
    op.create_table(
        "messages",
        sa.Column("id", ID, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("platform_id", sa.Text, nullable=False),
        sa.Column("reply_to", sa.Text, nullable=False),
        sa.Column("sender_id", ID),
        sa.Column("sender_name", sa.Text, nullable=False),
        sa.Column("role", sa.Text),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("sent_at", sa.Double, nullable=False),
        sa.Column("stored_at", sa.Double, nullable=False),
        sa.Column("bundle", sa.Integer, nullable=False),
        sa.Column("held_until", sa.Double, nullable=False),
        sa.Column("mode", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("turn_id", ID),
        sa.Column("entry", sa.Integer),
        sa.Column("fetched", sa.Boolean, nullable=False),
        sa.Column("receipt", sa.Text),
        sa.Column("settled_at", sa.Double),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], name="messages_conversation_id_fk"),
        sa.ForeignKeyConstraint(["sender_id"], ["people.id"], name="messages_sender_id_fk"),
        sa.ForeignKeyConstraint(["turn_id"], ["turns.id"], name="messages_turn_id_fk"),
        sa.PrimaryKeyConstraint("id", name="messages_pk"),
        sa.UniqueConstraint("conversation_id", "number", name="messages_conversation_id_number_uq"),
        sa.UniqueConstraint("key", name="messages_key_uq"),
    )
    op.create_index(
        "inbox",
        "messages",
        ["conversation_id", "number"],
        sqlite_where=sa.text("settled_at IS NULL"),
        postgresql_where=sa.text("settled_at IS NULL"),
    )
    op.create_index("messages_by_platform_id", "messages", ["conversation_id", "platform_id"])
    op.create_index("messages_by_turn", "messages", ["turn_id"])
    op.create_table(
        "attachments",
        sa.Column("id", ID, nullable=False),
        sa.Column("message_id", ID, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], name="attachments_message_id_fk"),
        sa.PrimaryKeyConstraint("id", name="attachments_pk"),
        sa.UniqueConstraint("path", name="attachments_path_uq"),
    )
