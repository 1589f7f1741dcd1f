"""Judges a conversation from what its server holds. It imports nothing of the gateway's.

A person asks `Q7`, and the stand-in model answers with `A7` and ends with `LAST_WORD`.
"""

import re
from collections import Counter
from dataclasses import dataclass, field

from tests.support.dovecot import text_of
from tests.support.matrix_person import shown

LAST_WORD = "Done."
REPEAT_LABEL = "This may be a repeat"
PARKED = "I could not answer. The gateway went down"
IN_DOUBT = "A reply of mine may not have arrived"
RETRIED = ("Sending the answer to", "Trying ", "There is nothing to try again", "I am already working on it")


@dataclass
class Verdict:
    broken: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)

    @property
    def lacks_an_answer(self):
        return any(what.startswith("lost") for what in self.broken)

    def add(self, other, place):
        self.broken += [f"{what}, in {place}" for what in other.broken]
        self.counts += other.counts


def judge_room(events, bot):
    """`events` is all of an encrypted Matrix room, as a member's client reads it."""
    messages = shown(events)
    questions = [text for event, text in messages if event["sender"] != bot]
    posts = _without_parked_previews([text for event, text in messages if event["sender"] == bot])
    verdict = _judge(questions, posts)
    verdict.broken += [f"labelled: {post!r}" for post in posts if REPEAT_LABEL in post]
    verdict.broken += [f"repeated: A{number}" for number, count in Counter(_answers(posts)).items() if count > 1]
    for event in events:
        if event["sender"] != bot:
            continue
        if event["type"] == "m.room.encrypted" and event["content"]:  # a redacted one has no content
            verdict.broken.append(f"undecryptable: {event['event_id']}")
        if event["type"] == "m.room.message" and not event["was_encrypted"]:
            verdict.broken.append(f"not encrypted: {event['event_id']}")
        verdict.counts["edits"] += "m.new_content" in event["content"]
    return verdict


def judge_mailbox(threads, received):
    """`threads` has a list of the mails that a person sent in each thread, and `received` is all of their mailbox."""
    verdict, posts = Verdict(), [[] for _ in threads]
    thread_of = {mail["Message-ID"]: number for number, thread in enumerate(threads) for mail in thread}
    for mail in received:
        if (number := thread_of.get((mail["In-Reply-To"] or "").strip())) is None:
            verdict.broken.append(f"in no thread: {text_of(mail)!r}")
        else:
            posts[number].append(text_of(mail))
    for thread, its_posts in zip(threads, posts, strict=True):
        verdict.add(_judge(map(text_of, thread), its_posts), f"the thread {thread[0]['Subject']!r}")
        unlabelled = Counter(_answers(post for post in its_posts if REPEAT_LABEL not in post))
        verdict.broken += [f"repeated with no label: A{number}" for number, count in unlabelled.items() if count > 1]
        verdict.counts["labelled mails"] += sum(REPEAT_LABEL in post for post in its_posts)
        verdict.counts["answers that came again"] += len(_answers(its_posts)) - len(set(_answers(its_posts)))
    return verdict


def _without_parked_previews(posts):
    """A turn that is parked leaves its preview behind, just above the notice."""
    following = [*posts[1:], ""]
    return [
        post
        for post, below in zip(posts, following, strict=False)
        if not (below.startswith(PARKED) and _answers([post]) and LAST_WORD not in post)
    ]


def _judge(questions, posts):
    """What holds on any platform: each question has a whole answer, in order, and nothing else is said.

    The notices of a park and of a reply in doubt are the exceptions, and they excuse no missing answer. An answer that
    /retry has sent again may come late.
    """
    parks = sum(post.startswith(PARKED) for post in posts)
    doubts = [at for at, post in enumerate(posts) if post.startswith(IN_DOUBT)]
    before, after = (posts[: doubts[0]], posts[doubts[0] :]) if doubts else (posts, [])
    resent = set(_answers(post for post in after if REPEAT_LABEL in post)) - set(_answers(before))
    notices = (PARKED, IN_DOUBT, *RETRIED) if doubts else PARKED
    posts = [post for post in posts if not post.startswith(notices)]
    asked = re.findall(r"\bQ(\d+)\b", " ".join(questions))
    answered = list(dict.fromkeys(_answers(posts)))
    broken = [f"lost: Q{number}" for number in asked if number not in answered]
    broken += [f"not asked here: A{number}" for number in answered if number not in asked]
    in_turn = set(asked) & set(answered) - resent
    due, given = [number for number in asked if number in in_turn], [number for number in answered if number in in_turn]
    broken += [f"reordered: A{came} before A{next_}" for next_, came in zip(due, given, strict=True) if next_ != came][
        :1
    ]
    broken += [f"no answer: {post!r}" for post in posts if not _answers([post])]
    broken += [f"cut short: {post!r}" for post in posts if _answers([post]) and LAST_WORD not in post]
    return Verdict(broken, Counter(questions=len(asked), posts=len(posts), parks=parks, doubts=len(doubts)))


def _answers(posts):
    return re.findall(r"\bA(\d+)\b", " ".join(posts))
