"""The Telegram stand-in, as the contract's tests ask for one, with Telegram's flood limits enforced."""

from collections import defaultdict

from tests.channels.contract.platform import Platform, Post, Trait
from tests.support import telegram
from tests.support.loop import now
from tests.support.telegram import BOT, LOST, ME, POSTS, TOKEN, error
from turnkeeper.channels.telegram import translate


class StandIn(Platform):
    name = "telegram"
    lacks = frozenset(
        {
            Trait.THREADS,  # a topic works like a group
            Trait.ALLOWED_CHANNELS,
            Trait.DELETIONS,
            Trait.LONG_BUTTONS,
            Trait.FRESH_START,
            Trait.HISTORY,
            Trait.OUTAGE_REPORTS,  # it has them, but the test's admin hears of the outage through Telegram
            Trait.SAFE_RESENDS,
        }
    )
    translator = translate, "read"

    def __init__(self):
        self.api = telegram.Telegram()
        self.api.fault, self.app = self._fault, self.api.app
        self.limited, self._sent, self._next = 0, defaultdict(list), []
        self._blocked, self._revoked, self._away_until, self._limited_until = set(), False, 0, 0

    @property
    def listening(self):
        return bool(self.api.called("getUpdates")) and now() >= self._away_until

    @property
    def unconfirmed(self):
        return self.api.unconfirmed

    @property
    def receipts(self):
        return defaultdict(
            list, {post: [shown[-1]] * bool(shown[-1]) for post, shown in self.api.reactions.items() if shown}
        )

    def environment(self, port, users, admins):
        lists = {"TELEGRAM_ALLOWED_USERS": ",".join(map(str, users)), "TELEGRAM_ADMINS": ",".join(map(str, admins))}
        return {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_API_URL": f"http://127.0.0.1:{port}", **lists}

    def chat_id(self, group):
        return str(-group)

    def say(self, text, user=ME, *, group=None, thread=None, mention=False, reply_to=None, bot=False, **media):
        text, more = f"@{BOT['username']} {text}" if mention else text, {}
        if thread:
            more |= {"message_thread_id": thread["id"], "is_topic_message": True}
        if reply_to:
            more["reply_to_message"] = self.api.chats[-group if group else user][int(reply_to.id)] | {
                "document": None,
                "picture": None,
            }
        if bot:
            more["from"] = {"id": user, "is_bot": True, "first_name": "Other bot"}
        if quoting := media.pop("quoting", None):
            more["reply_to_message"] = quoting["message"]
        if media:
            more |= self._media(**media) | ({"caption": text} if text else {})
            text = None
        message = self.api.say(text, user, group and -group, **more)
        return {"id": message["message_id"], "message": message}

    def _media(self, file=None, voice=None, picture=None, video=None, novel=False):
        if file:
            return {"document": self.api.file(file[1], file_name=file[0])}
        if voice:
            return {"voice": self.api.file(voice, duration=1)}
        if video:
            return {"video": self.api.file(video, duration=1, width=8, height=8, mime_type="video/mp4")}
        return {"hologram": {"depth": 3}} if novel else {"photo": self.api.photo(picture)}

    def again(self, said):
        self.api.push(message=said["message"])

    def edit(self, said, text):
        self.api.edit(said["message"], text)

    def press(self, post, index, user=ME):
        self.api.press(
            next(chat[int(post.id)] for chat in self.api.chats.values() if int(post.id) in chat), index, user
        )

    def posts(self, user=ME, *, group=None, thread=None):
        found = self.api.chats[-group if group else user].values()
        return [_post(message) for message in found if not thread or message["thread"] == thread["id"]]

    def lose_response(self):
        self._next.append(lambda: LOST)

    def lose_request(self):
        self._next.append(lambda: telegram.DROPPED)

    def fail_after_posting(self):
        self._next.append(lambda: telegram.RESTARTED)

    def limit(self, seconds):
        def begin():
            self._limited_until = now() + seconds
            return _flood(seconds)

        self._next.append(begin)

    def block(self, user):
        self._blocked.add(user)

    def revoke(self):
        self._revoked = True

    def disconnect(self, seconds):
        self._away_until = now() + seconds

    def least_seconds(self, conversations):
        return (conversations - 1) // 30

    async def _fault(self, call):
        if self._revoked or now() < self._away_until:
            return error(401, "Unauthorized") if self._revoked else error(502, "Bad Gateway")
        if call.method not in (*POSTS, "sendDocument", "sendPhoto"):
            return None
        if (chat := call.params["chat_id"]) in self._blocked:
            return error(403, "Forbidden: bot was blocked by the user")
        if now() < self._limited_until:
            return _flood(self._limited_until - now())
        if self._next and call.method != "editMessageText":
            return self._next.pop(0)()
        for key, (most, seconds) in ((None, (30, 1)), (chat, (20, 60) if chat < 0 else (3, 3))):
            if sum(at > now() - seconds for at in self._sent[key]) >= most:
                self.limited += 1
                return _flood(1)
            self._sent[key].append(now())
        return None


def _flood(seconds):
    return error(429, "Too Many Requests", retry_after=max(round(seconds), 1))


def _post(message):
    units = message["text"].encode("utf-16-le")
    blocks = (entity for entity in message["entities"] if entity["type"] == "pre")
    code = [units[2 * e["offset"] : 2 * (e["offset"] + e["length"])].decode("utf-16-le") for e in blocks]
    return Post(
        str(message["message_id"]),
        message["text"],
        [row[0]["text"] for row in message["buttons"]],
        code,
        message["document"] or message["picture"],
        bool(message["picture"]),
    )
