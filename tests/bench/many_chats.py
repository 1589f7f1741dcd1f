"""Fills a store with many web chats at once, with the rows that a list, a search and a chat's history read."""

import time
from collections import defaultdict
from itertools import accumulate
from random import Random

from turnkeeper.channels.web import MARKDOWN, Web
from turnkeeper.core.channel import Chunk, Content, Role
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Response, UserEntry
from turnkeeper.core.rows import Conversation, Delivery, DeliveryKind, Event, Message, MessageKind, Session, Turn
from turnkeeper.core.states import DeliveryState, Ending, State
from turnkeeper.core.turn_agent import Builtin
from turnkeeper.store.db import search_index, tables

VOCABULARY = [f"w{rank}x" for rank in range(20_000)]  # the commonest first
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))  # by Zipf's law
QUESTION_WORDS, ANSWER_WORDS = 15, 45
NEEDLE = "aardvark"  # it stands once, in the first answer of the oldest chat
APART_S = 4 * 3600


def fill(tx, chats, turns_in_each):
    """Only for an empty SQLite store. One chat in a hundred is unread, and one in two hundred is pinned."""
    random = Random(1)

    def text(words):
        return " ".join(random.choices(VOCABULARY, cum_weights=WEIGHTS, k=words))

    for chat in range(1, chats + 1):
        at, rows = time.time() - (chats - chat) * APART_S, defaultdict(list)
        talk = [(text(QUESTION_WORDS), text(ANSWER_WORDS)) for _ in range(turns_in_each)]
        if chat == 1:
            talk[0] = talk[0][0], f"{talk[0][1]} {NEEDLE}"
        last_event = 2 * turns_in_each
        conversation = Conversation(id=chat, **vars(Web("web").address(f"chat{chat}")), private=True, person_id=1)
        vars(conversation).update(session_id=chat, last_message=turns_in_each, last_event=last_event, active_at=at)
        vars(conversation).update(title=talk[0][0][:60], pinned=chat % 200 == 0, last_news=last_event)
        conversation.last_read = last_event if chat % 100 else 0
        rows[tables.conversations].append(vars(conversation))
        session = Session(id=chat, conversation_id=chat, number=1, started_at=at, last_entry=2 * turns_in_each)
        rows[tables.sessions].append(vars(session))
        for number, (question, answer) in enumerate(talk, 1):
            _add_turn(rows, chat, (chat - 1) * turns_in_each + number, number, at, question, answer)
        for table, its_rows in rows.items():
            tx.execute(table.insert(), its_rows)


def _add_turn(rows, chat, turn_id, number, at, question, answer):
    own = {"id": turn_id, "conversation_id": chat}
    turn = Turn(**own, session_id=chat, initiator_id=None, agent=Builtin("m"), opened_at=at, ended_at=at)
    rows[tables.turns].append(vars(turn) | {"ending": Ending.ANSWERED})

    names = {"key": str(turn_id), "platform_id": str(turn_id), "sender_id": None, "sender_name": "User"}
    message = Message(**own, **names, kind=MessageKind.TEXT, role=Role.ADMIN, content=Content(question), sent_at=at)
    fate = {"state": State.ANSWERED, "turn_id": turn_id, "entry": 2 * number - 1, "settled_at": at}
    rows[tables.messages].append(vars(message) | fate | {"number": number, "bundle": number, "stored_at": at})

    delivery = Delivery(**own, turn_id=turn_id, kind=DeliveryKind.ANSWER, chunk=Chunk(answer, MARKDOWN), queued_at=at)
    sent = {"state": DeliveryState.SENT, "platform_id": f"answer-{turn_id}", "done_at": at}
    rows[tables.deliveries].append(vars(delivery) | sent)

    for back, body in ((1, UserEntry("User", at, question)), (0, Response(answer))):
        place = {"id": 2 * turn_id - back, "number": 2 * number - back, "at": at, "turn_id": turn_id}
        rows[tables.entries].append(place | {"session_id": chat, "body": body})
        rows[search_index.talk].append({"rowid": place["id"], "place": "p1", "words": body.text})
        about = {"message": number} if back else {"message": None, "delivery_id": turn_id}
        kind = State.STORED if back else EventKind.DELIVERED
        rows[tables.events].append(vars(Event(**place, **about, conversation_id=chat, kind=kind, detail="")))
