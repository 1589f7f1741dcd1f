"""Begins a turn's next step: chooses what it is for, and gathers all that it needs from the rows."""

from dataclasses import dataclass, replace

from turnkeeper.core.acp import AcpSession
from turnkeeper.core.agent import Rights, StepInput
from turnkeeper.core.context import Context
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Audience, Entry, Response, SystemNote
from turnkeeper.core.retry import ContextFix
from turnkeeper.core.rows import Memory, Message, Turn
from turnkeeper.core.states import Phase
from turnkeeper.core.turn_agent import Acp, TurnAgent
from turnkeeper.engine.conversation import acp_sessions, activity, contexts, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.conversation.turns import StepId
from turnkeeper.engine.features import memory, usage
from turnkeeper.store.queries import notes

ACCOUNT_ENTRIES = 60  # the most that an ACP agent is told of what it missed

_NUDGE = SystemNote("Your last response was empty. Answer the person now, in words.")


@dataclass(frozen=True)
class Work:
    """One step. It fetches files if there are any, or else fixes the context if that is due, or else runs the agent."""

    id: StepId
    agent: TurnAgent
    session_id: int
    step_input: StepInput
    audience: Audience
    senders: tuple[int, ...]  # the people whom its requests are for
    context_chars: int  # of the whole context, with what that audience may not see
    unfetched: tuple[Message, ...]
    context_fix: ContextFix | None


def begin(chat: ConversationTx, turn: Turn) -> Work:
    """Gives the turn a new step number and phase, and returns that step's work."""
    if isinstance(turn.agent, Acp):
        turn.agent = chat.settings.agent  # the settings may no longer have that agent
    elif chat.options.objection(turn.agent.model):  # or that model's server
        turn.agent = chat.settings.builtin
    is_acp = isinstance(turn.agent, Acp)
    context_fix = None if is_acp else chat.conversation.retry.remedy
    audience = memory.audience(chat)
    whole = contexts.latest(chat.rows, ACCOUNT_ENTRIES) if is_acp else _whole_context(chat, turn, audience)
    # A fix shortens the context that everyone shares, so it needs all of that and nothing else.
    context = whole if context_fix else _as_shown(chat, whole, audience)
    step_input = _step_input(chat, turn, context, audience)
    unfetched = tuple(message for message in chat.rows.unanswered if message.unfetched)

    turn.step += 1
    if unfetched or context_fix or is_acp:
        chat.rows.enter_phase(Phase.STARTING)
        chat.log_turn(EventKind.PREPARING, activity.preparation(chat.rows))
    elif turn.unbegun:
        chat.rows.enter_phase(Phase.TOOL)
    else:
        chat.rows.enter_phase(Phase.ASKING)
        chat.log_turn(EventKind.ASKED, step_input.model)
    return Work(
        id=StepId(turn.id, turn.step),
        agent=turn.agent,
        session_id=turn.session_id,
        step_input=step_input,
        audience=audience,
        senders=tuple(usage.senders(chat)),
        context_chars=whole.size,
        unfetched=unfetched,
        context_fix=context_fix,
    )


def _whole_context(chat: ConversationTx, turn: Turn, audience: Audience) -> Context:
    """Returns the whole context. Calls that were made for another audience are skipped first."""
    context = contexts.for_next_request(chat.rows)
    if not turn.unbegun or chat.conversation.private:
        return context
    caller = next(entry.body for entry in reversed(context.entries) if isinstance(entry.body, Response))
    if caller.audience == audience:
        return context
    turns.skip_calls(chat, "the turn's rights have changed")
    return contexts.for_next_request(chat.rows)


def _as_shown(chat: ConversationTx, whole: Context, audience: Audience) -> Context:
    """Returns the context as the agent gets it: only what the audience may see, and a nudge after an empty answer."""
    context = whole if chat.conversation.private else contexts.for_audience(chat.rows, audience, whole)
    if chat.conversation.retry.empties:
        nudge = Entry(chat.rows.session.last_entry + 1, _NUDGE)
        return replace(context, entries=(*context.entries, nudge))
    return context


def _step_input(chat: ConversationTx, turn: Turn, context: Context, audience: Audience) -> StepInput:
    conversation, session, retry = chat.conversation, chat.rows.session, chat.conversation.retry
    is_acp = isinstance(turn.agent, Acp)
    if is_acp:
        known = notes.of(chat.tx, memory.scope(chat, chat.rows.unanswered))
    else:
        known = _notes_for_new_system_prompt(chat, audience)
    return StepInput(
        model=retry.model(chat.options.chain(turn.agent)),
        context=context,
        rights=Rights(audience.guest, _group_folder(chat), chat.settings.folder, session.belongs_to),
        conversation=chat.id,
        chat=chat.rows.chat_id,
        link=acp_sessions.of_conversation(chat) if is_acp else AcpSession(),
        command=turns.is_acp_command(chat.rows),
        terse=ContextFix.TRUNCATE in retry.tried,
        system_prompt=session.preamble,
        notes=tuple((note.id, note.text) for note in known),
        persona=chat.settings.persona,
        platform=conversation.channel,
        in_group=not conversation.private,
        effort=conversation.effort,
        turn=turn.id,
        person=turn.initiator_id,
    )


def _notes_for_new_system_prompt(chat: ConversationTx, audience: Audience) -> list[Memory]:
    """Drops the session's system prompt if it no longer fits. Returns the notes for a new one, if one is needed."""
    session, key = chat.rows.session, memory.system_prompt_key(chat, audience)
    if session.audience != key:
        session.audience, session.preamble = key, ""
    if session.preamble:
        return []
    known = notes.of(chat.tx, memory.scope(chat, chat.rows.unanswered))
    if any(note.outside for note in known):
        session.outside = True
    return known


def _group_folder(chat: ConversationTx) -> int | None:
    """Returns the number of the group's shared folder, which is that of its first conversation."""
    return None if chat.conversation.private else notes.conversations_of_chat(chat.tx, chat.conversation)[0].id
