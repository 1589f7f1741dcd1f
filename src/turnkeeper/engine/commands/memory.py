"""/memory, which shows and erases the agent's notes, and says whose a group's notes are."""

from turnkeeper.core.channel import Role
from turnkeeper.core.commands import Right
from turnkeeper.core.rows import Memory, Message
from turnkeeper.core.text import count
from turnkeeper.engine.commands.declaration import ChatCommand
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import memory
from turnkeeper.store.queries import notes


def _memory(chat: ConversationTx, message: Message, argument: str) -> str:
    whose = memory.scope(chat, [message])
    known = notes.of(chat.tx, whose)
    match argument.lower().replace(",", " ").split():
        case []:
            return _listing(known, "you" if whose.people else "this group")
        case ["forget", *_] if not memory.may_erase([message], whose):
            return "Only an admin can erase the notes of a group."
        case ["forget", *_] if not known:
            return "There are no notes to erase."
        case ["forget", *numbers] if gone := [note for note in known if numbers == ["all"] or str(note.id) in numbers]:
            memory.erase(chat, gone, whose)
            still = "The model still sees what was said in this session, until /new."
            return f"Erased {count(len(gone), 'note')}. {still}"
        case [("personal" | "shared") as word]:
            return _mark_group(chat, message, personal=word == "personal")
    return "Send /memory, or /memory forget with a number from that list or with all."


MEMORY = ChatCommand("memory", "Show or erase what is noted about you", _memory, right_with_argument=Right.WHOLE_CHAT)


def _listing(known: list[Memory], about: str) -> str:
    if not known:
        return f"Nothing is noted about {about}."
    how = "/memory forget NUMBER erases one, and /memory forget all every one."
    return "\n".join([f"Noted about {about}:", *(f"{note.id}. {note.text}" for note in known), how])


def _mark_group(chat: ConversationTx, message: Message, *, personal: bool) -> str:
    """Gives a group's turns its admin's own notes and history, or takes those away again."""
    if message.role is not Role.ADMIN or chat.conversation.private:
        return "Only an admin can do that, in a group."
    topics = notes.conversations_of_chat(chat.tx, chat.conversation)
    for topic in topics:
        topic.person_id = message.sender_id if personal else None
    group = memory.group_scope(chat)
    memory.pass_over(chat, group)  # what was said so far was meant for the other notes
    memory.drop_system_prompts(chat, group)
    if personal and memory.shares_session_with_guests(chat):
        return "Guests share this agent's session, so it will not get your own notes and history. A built-in one will."
    if personal:
        return "When you write here, the agent now has your own notes and history, and all who read here may see them."
    return "This group now has only its own notes and history. Nobody's private notes are used here any more."
