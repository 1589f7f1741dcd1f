"""Keeps the built-in agents of one chat apart, when the chat passes from one to another.

A session belongs to one of them for good. So a change of agent is a change of session, and a job's result goes to the
session of the agent that it is for.
"""

import re
from dataclasses import replace

from turnkeeper.core.channel import Role
from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Message
from turnkeeper.core.states import State
from turnkeeper.core.text import capitalised
from turnkeeper.engine.commands import jobs as jobs_command
from turnkeeper.engine.commands import sessions
from turnkeeper.engine.conversation import turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features.jobs import overseeing
from turnkeeper.store.queries import jobs, records


def follow_settings(chat: ConversationTx) -> None:
    """Moves the chat to the agent that the settings now give it, if its session is another's, and says so."""
    conversation, session = chat.conversation, chat.rows.session
    if chat.rows.job:
        return
    if _has_lost_its_choice(chat):
        conversation.agent = conversation.belongs_to = None
    if session.belongs_to == chat.settings.belongs_to:
        return
    conversation.model = conversation.folder = None
    after_taken = max((message.number + 1 for message in chat.rows.unanswered), default=0)
    told = sessions.go_to_agents_session(chat, after_taken)
    turns.unpark(chat)
    if session.last_entry:
        name = chat.settings.belongs_to
        chat.say(f"The settings have moved this chat from the agent {session.belongs_to} to {name}. {told}")


def _has_lost_its_choice(chat: ConversationTx) -> bool:
    """Returns whether a guest writes in a chat of their own, where they chose an agent that they no longer may."""
    settings = chat.settings
    if chat.conversation.belongs_to in (None, settings.given_to) or chat.rows.turn:
        return False
    if settings.grants(Role.GUEST, Right.AGENT) or not settings.grants(Role.GUEST, Right.WHOLE_CHAT):
        return False
    return any(message.is_from_person and message.role is Role.GUEST for message in chat.rows.inbox)


def pass_on_result(chat: ConversationTx, result: Message) -> None:
    """Puts a job's result into the session of the other agent that it is for. The chat is told, since no turn will."""
    name = result.content.belongs_to
    assert name
    session = chat.rows.latest_session_of(name)
    session.outside = True
    records.append_to(chat.rows, session, turns.as_note(chat, result))
    chat.move(result, State.APPLIED, f"it is kept for the agent {name}")
    ended = f"{capitalised(result.sender_name)} of the agent {name} has ended."
    job = jobs.numbered(chat.tx, result.job_id or 0)
    if job and chat.conversation.private:
        chat.say(f"{ended}\n{overseeing.details(chat, job, jobs_command.SHOWN_CHARS)}")
    else:  # in a group it is as private as a tool's result
        chat.say(f"{ended} /jobs {result.job_id} shows its result.")


def read_skill_again(chat: ConversationTx, message: Message) -> None:
    """Gives a message that names a skill the current agent's skill, if it was stored while the chat had another."""
    content = message.content
    if content.skill and content.belongs_to not in (None, chat.settings.belongs_to):
        word = re.match(r"/([\w-]+)", content.text)
        message.content = replace(content, skill=chat.options.skill(word[1]) if word else "", belongs_to=None)
