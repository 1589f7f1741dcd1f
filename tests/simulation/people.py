"""What people do. They see only the screen, and once the faults have stopped they ask what became of their messages."""

import itertools
import re

from tests.simulation.history import Sent, tags

GUEST_REPLIES = 5  # that may be on their way at once; further commands are skipped
MODES = ("steer", "queue", "interrupt")
SCHEDULES = ("remind in 8s | R", "remind every 60s | R", "run in 5s | T", "run in 5s | T", "run every 60s | T")
# Each seed's people have some of these habits, with these weights beside a plain question's 10.
HABITS = {
    "queue": 2,
    "steer": 1,
    "album": 1,
    "edit": 2,
    "delete": 1.5,
    "stop": 1.5,
    "retry": 1,
    "new": 0.7,
    "resume": 1,
    "memory": 1.5,
    "mode": 1,
    "compact": 1,
    "ping": 1.5,
    "schedule": 1.5,
    "check": 1,
    "background": 3,
    "jobs": 1.5,
    "stop all": 0.7,
    "push": 2,
    "paste": 2,
    "poison": 0.5,
    "chatter": 2,
    "stranger": 0.5,
    "flood": 0.02,
}


class People:
    """`say` is the platform's, and `push` has a program send something to a chat.

    `chats` gives each chat's people, with whether each is an admin. A habit that is listed twice is twice as strong.
    """

    check = "check"  # the command

    def __init__(self, random, history, say, push, now, chats, habits=tuple(HABITS)):
        self.random, self.history, self.chats = random, history, chats
        self._say, self._push, self._now = say, push, now
        history.members = chats
        self._weights = {"ask": 10} | {habit: HABITS[habit] * habits.count(habit) for habit in habits}
        self._numbers, self._seen = itertools.count(1), set()
        self._unchecked = set()  # the tasks that get a check once their schedule's number is known

    def say(self, chat, text, person=None, **more):
        person = person or self.random.choice(list(self.chats[chat]))
        return self._say(chat, person, text, admin=self.chats[chat].get(person, False), **more)

    def admin(self, chat):
        return next((person for person, admin in self.chats[chat].items() if admin), None)

    def act(self):
        """Returns the habit."""
        self.react()
        chat = self.random.choice(list(self.chats))
        (habit,) = self.random.choices(list(self._weights), list(self._weights.values()))
        random, number = self.random, next(self._numbers)
        texts = {
            "queue": f"/queue Q{number}",
            "steer": f"/steer Q{number}",
            "mode": f"/mode {random.choice(MODES)}",
            "resume": f"/resume {random.randint(1, 2)}",
            "memory": f"/memory {random.choice(('personal', 'personal', 'shared'))}",
            "ping": f"/schedules remove P{number}",
            "paste": f"Q{number} {'words ' * random.choice((100, 500))}",
            "poison": f"Q{number} POISON",
            "schedule": f"/schedules {random.choice(SCHEDULES)}{number}",
            "jobs": random.choice(("/jobs", *[f"/jobs stop {self._a_job(chat)}"] * 3)),
            **{word: f"/{word}" for word in ("stop", "stop all", "retry", "new", "compact")},
        }
        if habit in ("edit", "delete"):
            self._change(chat, habit, number)
        elif habit in ("album", "flood"):
            person = random.choice(list(self.chats[chat]))
            for _ in range(3 if habit == "album" else 105):
                self.say(chat, f"Q{next(self._numbers)}", person, part=habit == "album")
        elif habit == "chatter" and (bystanders := self._bystanders(chat)):
            self.say(chat, f"Q{number}", random.choice(bystanders), kind="overheard")
        elif habit == "background":
            job = self.history.add_job(self._now())
            job.by = self.say(chat, f"/background J{job.number}")
        elif habit == "check" and self.admin(chat):
            self.say(chat, f"/schedules run {random.choice(('in 20s', 'every 60s'))} | T{number}", self.admin(chat))
            self._unchecked.add(number)
        elif habit == "push":
            self._have_pushed(chat, f"{random.choice('UT')}{number}")
        elif habit == "stranger":
            self._say("stranger", "stranger", f"Q{number}", kind="stranger's", admin=False)
        else:
            self.say(chat, texts.get(habit, f"Q{number}"))
        return habit

    def _have_pushed(self, chat, text):
        """A run has an admin's rights only in that admin's private chat."""
        person, is_admin = next(iter(self.chats[chat])), self.chats[chat].get(chat, False)
        self.history.sent.append(sent := Sent(chat, person, text, self._now(), f"push-{text}", "push", is_admin))
        self._push(sent)

    def _a_job(self, chat):
        """Returns the number of the job that the chat has last heard of, or else a guess."""
        shown = " ".join(post.text for post in self.history.posts if post.chat == chat)
        return [self.random.randint(1, 3), *re.findall(r"\bjob (\d+)", shown)][-1]

    def _bystanders(self, chat):
        """What follows an album needs no mention, so its sender is none."""
        albums = {sent.person for sent in self.history.sent if sent.part}
        return [person for person in self.chats[chat] if person != chat and person not in albums]

    def _change(self, chat, habit, number):
        own = [s for s in self.history.sent if (s.chat, s.kind) == (chat, "message") and re.fullmatch(r"Q\d+", s.text)]
        if own:
            about = self.random.choice(own[-2:])
            text, kind = (f"{about.text} E{number}", "edit") if habit == "edit" else ("", "deletion")
            self.say(chat, text, about.person, about=about, kind=kind)

    def react(self):
        """Answers some of the requests on the screen, and adds the checks that are wanted."""
        for post in list(self.history.posts):
            found = re.match(r"Scheduled (\d+)\..*\bT(\d+)", post.text)
            if found and int(found[2]) in self._unchecked:
                self._unchecked.remove(int(found[2]))
                self.say(
                    post.chat,
                    f"/schedules check {found[1]} unconfined | {self.check} C{found[2]}",
                    self.admin(post.chat),
                )
            found = re.match(r"Request (\d+)\b.*/approve", post.text, re.DOTALL)
            if found and post.id not in self._seen and self.random.random() < 0.5:
                self._seen.add(post.id)
                words = ("yes", "no", "/approve", f"/approve {found[1]} 1", f"/approve {found[1]}", f"/deny {found[1]}")
                self.say(post.chat, self.random.choice(words))

    async def tidy_up(self, settle):
        """Ends what would go on for ever, has what is parked tried again, and asks about all that has no answer."""
        scheduling = {sent.chat for sent in self.history.sent if " every " in sent.text}
        for chat in sorted(scheduling):
            self.say(chat, "/schedules")
        await settle()
        for post in list(self.history.posts):
            for number in re.findall(r"^(\d+)\. Every", post.text, re.MULTILINE | re.IGNORECASE):
                self.say(post.chat, f"/schedules remove {number}", self.admin(post.chat))
        await settle()
        self.history.prompted_at = self._now()
        for _ in range(3):
            for chat in dict.fromkeys([*(sent.chat for sent in self._unanswered()), *self._may_hold_a_result()]):
                self.say(chat, "/retry", self.admin(chat))
            await settle()
        for count, sent in enumerate(self._unanswered(), 1):
            self.say(sent.chat, "/why", sent.person, reply_to=sent.id)
            if count % GUEST_REPLIES == 0:
                await settle()
        await settle()

    def _may_hold_a_result(self):
        """Returns the chats in which a turn has been parked, if there have been jobs."""
        parks = (post for post in self.history.tries or self.history.posts if "/retry" in post.text)
        return [post.chat for post in parks if self.history.jobs and post.chat in self.chats]

    def _unanswered(self):
        answered = set(tags("A", " ".join(post.text for post in self.history.posts if not post.partial)))
        asked = (sent for sent in self.history.sent if sent.kind == "message")
        return [sent for sent in asked if set(tags("Q", sent.text)) - answered]
