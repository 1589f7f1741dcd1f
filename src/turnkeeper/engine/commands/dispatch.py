"""What each chat command does. A command is settled in the transaction that applies it."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from turnkeeper.core import limits
from turnkeeper.core.acp import BUILTIN
from turnkeeper.core.agent import Effort
from turnkeeper.core.channel import Role
from turnkeeper.core.commands import COMMANDS, MENU, Command, Right, reply_topic
from turnkeeper.core.context import CHARS_PER_TOKEN
from turnkeeper.core.retry import Retry
from turnkeeper.core.rows import Message, Summary
from turnkeeper.core.states import Mode, Phase, State
from turnkeeper.core.text import count, moment
from turnkeeper.engine.commands import agent_commands, aside_command, profiles, stopping
from turnkeeper.engine.conversation import approvals, turns
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import memory, revival, tool_gate, usage, why
from turnkeeper.engine.features.schedules import editing
from turnkeeper.engine.views import status
from turnkeeper.store.queries import browse

SESSIONS_LISTED = 10

_ON_THE_TURN = ("stop", "retry", "status")  # a firing's too
_URGENT = ("stop", "approve", "deny")
_MODES = {
    Mode.STEER: "a follow-up joins the running turn",
    Mode.QUEUE: "a follow-up waits for a turn of its own",
    Mode.INTERRUPT: "a follow-up cancels the running turn and starts a new one",
}


def apply(chat: ConversationTx, message: Message, command: Command) -> None:
    """Carries out a command that `turn_down` has let through."""
    chat.move(message, State.APPLIED)
    handler = _HANDLERS.get(command.name)
    with nullcontext() if command.name in _ON_THE_TURN else chat.past_firing():
        reply = handler(chat, message, command.argument) if handler else f"There is no /{command.name}. See /help."
    if reply:
        reply_to(chat, message, reply)


def turn_down(chat: ConversationTx, message: Message, command: Command) -> bool:
    """Refuses the command if its sender lacks the right, or has flooded the outbox. Returns whether it did."""
    if command.name not in _URGENT and _floods(chat, message):
        chat.move(message, State.REFUSED, "too many replies were waiting to be sent")
        notice = "Too many replies are waiting to be sent, so I am skipping commands until they have gone."
        chat.say_once("flood", notice)
        return True
    if chat.allows(message, command.right):
        return False
    chat.move(message, State.APPLIED, "its sender lacks the right, so it changed nothing")
    what = f"use /{command.name}"
    if command.right is not COMMANDS[command.name].right:
        what = f"change anything with /{command.name}"
    where = " in a group" if command.right is Right.WHOLE_CHAT else ""
    reply_to(chat, message, f"Only an admin can {what}{where}.")
    return True


def reply_to(chat: ConversationTx, message: Message, text: str) -> None:
    """Answers a command. In a flood, an urgent one is carried out without an answer."""
    if not _floods(chat, message):
        chat.say(text, reply_topic(message.sender_id))


def _floods(chat: ConversationTx, message: Message) -> bool:
    if not chat.has_room_for(message.role):
        return True
    if message.role is Role.ADMIN:
        return False
    theirs = [delivery for delivery in chat.outbox() if delivery.topic == reply_topic(message.sender_id)]
    return len(theirs) >= limits.GUEST_REPLIES


def _leave_session(chat: ConversationTx, message: Message) -> str:
    approvals.withdraw(chat, "its session was left", turn_only=False)
    tool_gate.end_session(chat)
    stopped = stopping.stop_all(chat, message.number, "its session was left")
    chat.conversation.retry = Retry()
    return f" Stopped {stopped} that had no answer." if stopped else ""


def _new(chat: ConversationTx, message: Message, argument: str) -> str:
    left = _leave_session(chat, message)
    if chat.session.last_entry:
        link = chat.link.afresh()
        chat.start_session().link = link
    unread = " The text after /new was not read: send it by itself." if argument else ""
    return f"New session.{left}{unread} /resume lists the earlier ones."


def _resume(chat: ConversationTx, message: Message, argument: str) -> str:
    hosted = chat.hosted_for(message.role) and message.role is Role.ADMIN  # the agent's own sessions are its owner's
    if hosted and (link := agent_commands.listed_session(chat, argument)):
        left = _leave_session(chat, message)
        chat.start_session().link = link
        return f"Going on with {link.agent}'s session {link.id}.{left}"
    if not argument:
        chat.wakes += ["list"] * hosted
        lines = [
            f"{s.number}. {s.title or '(no text)'} ({moment(s.started_at, message.content.zone)})"
            + (" - current" if s.id == chat.conversation.session_id else "")
            for s in chat.latest_sessions(SESSIONS_LISTED)
            if s.last_entry
        ]
        return "\n".join([*lines, "Send /resume with a number to reopen one."]) if lines else "No sessions yet."
    session = chat.session_numbered(int(argument)) if argument.isdecimal() and len(argument) < 10 else None
    if session is None:
        return "There is no session with that number. /resume lists them."
    left = _leave_session(chat, message) if session is not chat.session else ""
    chat.enter(session)
    if session.link.agent and session.link.agent == chat.agent:
        chat.conversation.folder = session.link.folder
    return f"Back in session {session.number}: {session.title}{left}"


def _retry(chat: ConversationTx, message: Message, _: str) -> str:
    held = {one.sender_id for one in chat.inbox if one.state in (State.TAKEN, State.JOINED, State.PARKED)}
    held = held or {one.sender_id for one in browse.undeliverable(chat.tx, chat.id)}
    if held and message.sender_id not in held and not chat.allows(message, Right.WHOLE_CHAT):
        return "Those messages are someone else's. Only their sender, or an admin, can retry them."
    said = revival.revive(chat)
    chat.wakes.append("send")
    if chat.conversation.parked_until:
        turns.take_up(chat, "by /retry")
    return said or ("A turn is running already." if chat.turn else "Nothing is parked.")


def _mode(chat: ConversationTx, message: Message, argument: str) -> str:
    if argument.lower() in _MODES:
        chat.conversation.mode = mode = Mode(argument.lower())
        return f"The mode is now {mode}: {_MODES[mode]}."
    choices = [f"/mode {mode}: {meaning}" for mode, meaning in _MODES.items()]
    if chat.hosted_for(message.role):
        if argument:
            return agent_commands.choose(chat, message, "mode", argument)
        choices.append(agent_commands.describe(chat, "mode"))
    return "\n".join([f"The mode is {chat.mode}.", *choices])


def _model(chat: ConversationTx, message: Message, argument: str) -> str:
    if chat.hosted_for(message.role):
        return agent_commands.choose(chat, message, "model", argument)
    if not argument:
        fallbacks = f" Fallbacks: {', '.join(chat.options.fallbacks)}." if chat.options.fallbacks else ""
        return f"The model is {chat.model}.{fallbacks}\nSwitch with /model provider:name, and back with /model default."
    if argument == "default":
        chat.conversation.model = None
    else:
        # A bare name stays with the current provider.
        model = argument if ":" in argument else f"{chat.model.partition(':')[0]}:{argument}"
        if objection := chat.options.objection(model):
            return objection
        chat.conversation.model = model
    if chat.turn and chat.turn.phase is Phase.BACKING_OFF:  # no reason to sit out the old model's outage
        chat.turn.model = chat.model
        chat.conversation.retry = replace(chat.conversation.retry, at=chat.now)
    later = chat.turn and chat.turn.model != chat.model
    return f"The model is {chat.model} from {'the next turn' if later else 'now'} on."


def _think(chat: ConversationTx, message: Message, argument: str) -> str:
    if chat.hosted_for(message.role):
        return agent_commands.choose(chat, message, "effort", argument)
    if argument.lower() in (*Effort, "default"):
        chat.conversation.effort = None if argument.lower() == "default" else Effort(argument.lower())
        lowest = " A model that always thinks will think as little as it can." if argument.lower() == Effort.OFF else ""
        return f"Thinking is {_effort(chat)} from the next request on.{lowest}"
    return f"Thinking is {_effort(chat)}. Send /think with {', '.join(Effort)} or default."


def _effort(chat: ConversationTx) -> str:
    return chat.conversation.effort or "left to the model"


def _compact(chat: ConversationTx, *_: object) -> str:
    if chat.agent != BUILTIN:
        return f"{chat.agent} keeps its own context, and has no /compact."
    if not chat.context().history:
        return "There is nothing to summarise yet."
    chat.conversation.summary = Summary.ASKED
    chat.wakes.append("summarise")
    return ""  # the summariser reports


def _status(chat: ConversationTx, message: Message, _: str) -> str:
    conversation, lines = chat.conversation, []
    if chat.turn is None:
        lines.append("Idle.")
    else:
        lines.append(
            f"{status.of(chat, chat.options.places).text}. The turn began {chat.now - chat.turn.opened_at:.0f} s ago."
        )
        if chat.phase is Phase.BACKING_OFF:
            lines.append(f"Next try in {conversation.retry.at - chat.now:.0f} s: {conversation.retry.cause}.")
    if waiting := len(chat.bundles(State.WAITING, State.OFFERED)):
        lines.append(f"Waiting: {count(waiting, 'message')}.")
    if parked := len(chat.bundles(State.PARKED)):
        until = (
            moment(conversation.parked_until, message.content.zone)
            if conversation.parked_until
            else "/retry or the next message"
        )
        lines.append(f"Parked: {count(parked, 'message')}, until {until}.")
    lines += [f"Request {approval.id} waits for /approve or /deny." for approval in approvals.pending(chat)]
    if chat.firing:
        return "\n".join([f"Schedule {chat.firing} is running.", *lines])
    mode = f"Mode: {chat.mode}"
    if chat.hosted_for(message.role):
        link = chat.link
        chosen = "".join(f", {what} {value}" for what, value in link.chosen.items())
        own = f"Its session: {link.id or 'not started yet'}"
        return "\n".join([*lines, f"Agent: {link.agent}{chosen}, in {link.folder}", own, mode])
    tokens = chat.context().size // CHARS_PER_TOKEN
    lines += [
        f"Model: {chat.model}" + (f" (last answered by {conversation.fallback})" if conversation.fallback else ""),
        *([f"Thinking: {conversation.effort}"] if conversation.effort else []),
        mode,
        f"Session {chat.session.number}: about {tokens:,} of {chat.options.context_budget(chat.model):,} tokens",
    ]
    return "\n".join(lines)


def _help(*_: object) -> str:
    return "\n".join(f"/{name} - {meaning}" for name, meaning in MENU.items() if name != "start")


_HANDLERS: dict[str, Callable[[ConversationTx, Message, str], str]] = {
    "new": _new,
    "resume": _resume,
    "stop": stopping.command,
    "retry": _retry,
    # With their text, these two were admitted as messages.
    "steer": lambda *_: "Send /steer followed by the text to add to the running turn.",
    "queue": lambda *_: "Send /queue followed by the text that should get a turn of its own.",
    "mode": _mode,
    "model": _model,
    "think": _think,
    "agent": agent_commands.agent,
    "cwd": agent_commands.cwd,
    "approve": partial(approvals.answer, allow=True),
    "deny": partial(approvals.answer, allow=False),
    "allowed": tool_gate.command,
    "memory": memory.command,
    "link": profiles.link,
    "timezone": profiles.timezone,
    "skills": lambda chat, *_: chat.options.skills(),
    "schedules": editing.command,
    "usage": usage.command,
    "compact": _compact,
    "status": _status,
    "why": why.command,
    "aside": aside_command.command,
    "help": _help,
    "start": lambda *_: "Hello. Send me a message, and keep typing while I work if you like. /help lists the commands.",
}
