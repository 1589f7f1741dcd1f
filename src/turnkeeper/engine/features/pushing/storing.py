"""Stores a push once: as a post, or as a job. It changes only rows, and the turn loop finds either by itself."""

from dataclasses import replace
from typing import NamedTuple

from turnkeeper.core import limits, speakers
from turnkeeper.core.acp import AcpSession
from turnkeeper.core.channel import Content, Role
from turnkeeper.core.compose import attachments
from turnkeeper.core.push import IdReused, Push, Pushed, PushRefused, TooMany
from turnkeeper.core.rows import Conversation, JobKind, Message, MessageKind, Person, PushId
from turnkeeper.core.turn_agent import Acp, Builtin
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.settings import ConversationSettings
from turnkeeper.engine.features import posts
from turnkeeper.engine.features.jobs import reports, starting
from turnkeeper.engine.features.pushing.chats import Account, Directory, Place, name_of
from turnkeeper.store.queries import conversations, jobs, pushes, stored_files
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
        chat.start_session(ConversationSettings(options, chat.conversation, tx=chat.tx).belongs_to)
    check_room(chat)
    stored = PushId(key="", digest=push.digest, conversation_id=chat.id, at=now)
    if push.run:
        busy = _start_run(directory, chat, push, place)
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


def _start_run(directory: Directory, chat: ConversationRows, push: Push, place: Place) -> ConversationRows:
    """Adds the job with its task, and returns its conversation."""
    conversation, options = chat.conversation, directory.options
    origin = push.origin if push.hook else ""
    running = [job for job in jobs.running_in(chat.tx, chat.id) if (job.kind, job.origin) == (JobKind.PUSHED, origin)]
    if len(running) >= limits.PUSHED_RUNS:
        raise TooMany(f"{limits.PUSHED_RUNS} runs of {push.origin} are under way in that chat. Try again later.")
    terms = _terms(directory, place, push)
    person, agent, folder = directory.person(terms.account), terms.agent, terms.settings.folder
    content = _content(options, push, person.zone or options.zone)
    plan = starting.JobPlan(
        push.keys[0],
        JobKind.PUSHED,
        content.text,
        person.id,
        terms.role,
        origin=origin,
        agent=agent.name,
        belongs_to=terms.settings.belongs_to,
        # An ACP agent starts in its default mode, whatever the chat has allowed for work that a person watches.
        link=AcpSession(folder=folder) if isinstance(agent, Builtin) else AcpSession(agent.name, folder),
        personal=terms.is_theirs,
    )
    own = starting.add(chat, plan)
    own.session.outside = bool(push.material)
    tag = "" if conversation.private else speakers.tag(terms.account.user_id)
    starting.give_task(own, replace(content, briefing=_briefing(options, push), tag=tag))
    _keep_files(own, own.inbox[-1], push)
    return own


class _Terms(NamedTuple):
    """For whom a run is, and what it may reach."""

    account: Account
    is_theirs: bool  # nobody else reads the chat
    role: Role
    agent: Builtin | Acp
    settings: ConversationSettings  # with that agent


def _terms(directory: Directory, place: Place, push: Push) -> _Terms:
    """Decides a run's terms, and changes nothing. Raises `PushRefused` if it cannot run."""
    account = directory.account_for_run(place, push.person)
    # Outside text can steer the run, and its answer is posted unasked. So where anyone else can read that answer, the
    # run reaches only what a guest can.
    is_theirs = place.reader is not None and directory.is_one_person(account, place.reader)
    role = Role.ADMIN if is_theirs and directory.role_of(account) is Role.ADMIN else Role.GUEST
    conversation = conversations.find(directory.tx, place.address) or Conversation(**vars(place.address))
    settings = ConversationSettings(directory.options, conversation, tx=directory.tx)
    if hooks_agent := next((hook.agent for hook in directory.options.hooks if hook.name == push.hook), ""):
        settings = settings.with_agent(hooks_agent)
    agent = settings.agent_for(role)
    if hooks_agent and agent.name != hooks_agent:
        raise PushRefused(f"A run there has a guest's rights, so it cannot have the ACP agent {hooks_agent}.", "run")
    if settings.missing_agent:
        raise PushRefused(f"{settings.missing_agent} Choose another in that chat with /agent.", "run")
    if isinstance(agent, Builtin) and not agent.model:
        raise PushRefused("A run there needs a model, and none is set. Set TURNKEEPER_MODEL.", "run")
    return _Terms(account, is_theirs, role, agent, settings)


def rehearse(directory: Directory, push: Push) -> tuple[str, Role | None]:
    """Returns the chat that the push would go to, and the rights of its run. It stores nothing."""
    place = directory.find(push.chat)
    return name_of(place.address), _terms(directory, place, push).role if push.run else None


def _briefing(options: Options, push: Push) -> str:
    lines = [f"[This task comes from {push.origin}. {reports.UNATTENDED}]"]
    if material := options.mask.content(push.material):
        label = "This came with it."
        if len(push.material) > limits.PUSH_CHARS:
            label += f" It is cut off after {limits.PUSH_CHARS} characters, and all of it is in the attached file."
            material = material[: limits.PUSH_CHARS]
        lines += reports.quoted(label, material), "[The task:]"
    return "\n".join(lines)


def _content(options: Options, push: Push, zone: str) -> Content:
    return Content(options.mask.content(push.text), tuple(file.attachment for file in push.files), zone=zone)


def _keep_files(rows: ConversationRows, message: Message, push: Push) -> None:
    for (path, _), file in zip(attachments(message), push.files, strict=True):
        stored_files.put(rows.tx, message.id, path, file.data)
