"""Stores a push once: as a post, or as a job. It changes only rows, and the turn loop finds either by itself."""

from dataclasses import replace

from turnkeeper.core import limits, speakers
from turnkeeper.core.acp import AcpSession
from turnkeeper.core.channel import Content, Role
from turnkeeper.core.compose import attachments
from turnkeeper.core.push import IdReused, Push, Pushed, PushRefused, TooMany
from turnkeeper.core.rows import JobKind, Message, MessageKind, Person, PushId
from turnkeeper.core.turn_agent import Builtin
from turnkeeper.engine.conversation import access
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.features import posts
from turnkeeper.engine.features.jobs import reports, starting
from turnkeeper.engine.features.pushing.chats import Directory, name_of
from turnkeeper.store.queries import jobs, people, pushes, stored_files
from turnkeeper.store.queries.conversations import ConversationRows


def store(directory: Directory, push: Push, now: float) -> tuple[ConversationRows | None, Pushed]:
    """Returns the conversation that has new work, if one has, and what was stored. Raises `PushRefused`."""
    tx, options = directory.tx, directory.options
    place = directory.find(push.chat)
    chat = ConversationRows(tx, directory.open(place), now)  # its lock keeps two pushes with one id apart
    if earlier := pushes.earlier(tx, push.keys):
        # Whoever sends to a hook may word a second try differently, so there the id alone decides.
        if not push.hook and (earlier.digest, earlier.conversation_id) != (push.digest, chat.id):
            cause = f"The id {push.ids[0]} was used before, for other content or another chat."
            raise IdReused(f"{cause} Nothing was stored now. Give this one an id of its own.", "id")
        return None, _told(chat, earlier, is_new=False)
    if chat.conversation.session_id is None:
        chat.start_session()
    check_room(chat)
    stored = PushId(key="", digest=push.digest, conversation_id=chat.id, at=now)
    if push.run:
        busy = _start_run(chat, options, push, directory.person_for_run(chat.conversation, push.person))
        stored.job_id = busy.conversation.job_id
    else:
        busy, stored.message = chat, _store_post(chat, options, push).number
    for key in push.keys:
        tx.add(replace(stored, key=key))
    return busy, _told(chat, stored, is_new=True)


def _told(chat: ConversationRows, stored: PushId, *, is_new: bool) -> Pushed:
    return Pushed(name_of(chat.conversation.address), stored.conversation_id, stored.message, stored.job_id, is_new)


def check_room(chat: ConversationRows) -> None:
    """Raises `TooMany` if the chat has too much to send already."""
    not_queued = sum(message.kind is MessageKind.POST for message in chat.inbox)
    if not_queued + chat.outbox.count() >= limits.PUSHES_WAITING:
        name = name_of(chat.conversation.address)
        raise TooMany(f"{limits.PUSHES_WAITING} messages are waiting to be sent to {name}. Try again later.")


def _store_post(chat: ConversationRows, options: Options, push: Push) -> Message:
    person_id = chat.conversation.person_id if chat.conversation.private else None
    zone = (chat.tx.get(Person, person_id).zone if person_id else "") or options.zone
    content = replace(_content(options, push, zone), outside=True)
    post = posts.from_gateway(MessageKind.POST, push.keys[0], push.origin, person_id, Role.ADMIN, content, chat.now)
    post.fetched = True
    _keep_files(chat, chat.store(post, f"as a post of {push.origin}"), push)
    return post


def _start_run(chat: ConversationRows, options: Options, push: Push, person: Person) -> ConversationRows:
    """Adds the job with its task, and returns its conversation."""
    conversation = chat.conversation
    origin = push.origin if push.hook else ""
    running = [job for job in jobs.running_in(chat.tx, chat.id) if (job.kind, job.origin) == (JobKind.PUSHED, origin)]
    if len(running) >= limits.PUSHED_RUNS:
        raise TooMany(f"{limits.PUSHED_RUNS} runs of {push.origin} are under way in that chat. Try again later.")
    # Outside text can steer the run, and its answer is posted unasked. So where anyone else can read that answer, the
    # run reaches only what a guest can.
    accounts = [account.id for account in people.linked_accounts(chat.tx, person.id)]
    is_theirs = conversation.private and conversation.person_id in accounts
    role = Role.ADMIN if is_theirs and access.role_now(chat.tx, options, person) is Role.ADMIN else Role.GUEST
    agent = ConversationSettings(options, conversation).agent_for(role)
    if isinstance(agent, Builtin) and not agent.model:
        raise PushRefused("A run there needs a model, and none is set. Set TURNKEEPER_MODEL.", "run")
    content = _content(options, push, person.zone or options.zone)
    folder = conversation.folder or ""
    plan = starting.Plan(
        push.keys[0],
        JobKind.PUSHED,
        content.text,
        person.id,
        role,
        origin=origin,
        agent=agent.name,
        # An ACP agent starts in its default mode, whatever the chat has allowed for work that a person watches.
        link=AcpSession(folder=folder) if isinstance(agent, Builtin) else AcpSession(agent.name, folder),
        personal=is_theirs,
    )
    own = starting.add(chat, plan)
    briefing = [f"[This task comes from {push.origin}. {reports.UNATTENDED}]"]
    if push.material:
        own.session.outside = True
        briefing += reports.quoted("This came with it.", options.mask.content(push.material)), "[The task:]"
    tag = "" if conversation.private else speakers.tag(people.identity(chat.tx, person.id)[1])
    starting.give_task(own, replace(content, briefing="\n".join(briefing), tag=tag))
    _keep_files(own, own.inbox[-1], push)
    return own


def _content(options: Options, push: Push, zone: str) -> Content:
    return Content(options.mask.content(push.text), tuple(file.attachment for file in push.files), zone=zone)


def _keep_files(rows: ConversationRows, message: Message, push: Push) -> None:
    for (path, _), file in zip(attachments(message), push.files, strict=True):
        stored_files.put(rows.tx, message.id, path, file.data)
