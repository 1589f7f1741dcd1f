"""Each rule of the judges can fail."""

import pytest

from tests.chaos.judge import IN_DOUBT, PARKED, REPEAT_LABEL, judge_mailbox, judge_room
from tests.support.dovecot import Person

BOT, PERSON = "@bot:localhost", "@person:localhost"
LABEL = "\n\n(This may be a repeat.)"
BROKEN_ANYWHERE = [
    (["A1 Done."], "lost: Q2"),
    (["A2 Done.", "A1 Done."], "reordered: A2 before A1"),
    (["A2 A1 Done."], "reordered: A2 before A1"),
    (["A1 A2 A3 Done."], "not asked here: A3"),
    (["A1 Done.", "A2 and …"], "cut short"),
    (["A1 A2 Done.", "Nothing new. Done."], "no answer"),
    (["A1 Done.", PARKED], "lost: Q2"),
    (["A1 Done.", IN_DOUBT], "lost: Q2"),
    ([IN_DOUBT, "A2 Done.", "A1 Done."], "reordered"),
]


def event(sender, content, kind="m.room.message", event_id="$other", was_encrypted=True):
    return {"sender": sender, "type": kind, "content": content, "event_id": event_id, "was_encrypted": was_encrypted}


def room(*posts):
    said = [(PERSON, "Q1"), (PERSON, "Q2"), *((BOT, post) for post in posts)]
    return [event(sender, {"body": text}, event_id=f"${at}") for at, (sender, text) in enumerate(said)]


def mailbox(*posts):
    person, bot = Person(None, "person@example.org"), Person(None, "bot@example.org")
    first = person.write(bot.address, "Q1")
    second = person.write(bot.address, "Q2", reply_to=first)
    return [[first, second]], [bot.write(person.address, post, reply_to=second) for post in posts]


def assert_only(verdict, complaint):
    assert len(verdict.broken) == 1
    assert verdict.broken[0].startswith(complaint)


def test_a_park_passes_once_its_questions_have_been_answered():
    assert judge_room(room("A1 Done.", "A2 and …", PARKED, "A2 Done."), BOT).broken == []
    assert judge_mailbox(*mailbox("A1 Done.", PARKED, "A2 Done.")).broken == []


def test_an_answer_in_doubt_passes_once_it_has_been_sent_again():
    posts = "A2 Done.", IN_DOUBT, f"A1 Done. {REPEAT_LABEL}", "Sending the answer to 1 message again."
    assert judge_mailbox(*mailbox(*posts)).broken == []


def test_a_room_with_an_edited_preview_and_a_redacted_one_passes():
    edit = {"body": "*", "m.new_content": {"body": "A2 Done."}}
    edit["m.relates_to"] = {"rel_type": "m.replace", "event_id": "$3"}
    events = [*room("A1 Done.", "A2 …"), event(BOT, edit), event(BOT, {}, "m.room.encrypted")]
    assert judge_room(events, BOT).broken == []


@pytest.mark.parametrize(
    ("posts", "complaint"),
    [*BROKEN_ANYWHERE, (["A1 Done.", "A1 A2 Done."], "repeated: A1"), (["A1 A2 Done." + LABEL], "labelled")],
)
def test_a_room_fails(posts, complaint):
    assert_only(judge_room(room(*posts), BOT), complaint)


def test_a_post_that_cannot_be_decrypted_fails():
    events = [*room("A1 A2 Done."), event(BOT, {"ciphertext": "x"}, "m.room.encrypted")]
    assert_only(judge_room(events, BOT), "undecryptable")


def test_a_post_in_the_clear_fails():
    events = [*room(), event(BOT, {"body": "A1 A2 Done."}, was_encrypted=False)]
    assert_only(judge_room(events, BOT), "not encrypted")


def test_a_mailbox_with_a_labelled_repeat_passes():
    verdict = judge_mailbox(*mailbox("A1 Done.", "A1 Done." + LABEL, "A2 Done."))
    assert (verdict.broken, verdict.counts["answers that came again"]) == ([], 1)


@pytest.mark.parametrize(
    ("posts", "complaint"), [*BROKEN_ANYWHERE, (["A1 Done.", "A1 A2 Done."], "repeated with no label: A1")]
)
def test_a_mailbox_fails(posts, complaint):
    assert_only(judge_mailbox(*mailbox(*posts)), complaint)


def test_a_mail_outside_every_thread_fails():
    threads, received = mailbox("A1 A2 Done.", "A1 Done.")
    del received[1]["In-Reply-To"]
    assert_only(judge_mailbox(threads, received), "in no thread")
