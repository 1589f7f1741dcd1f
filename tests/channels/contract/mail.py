"""A mail provider on virtual time: aiosmtpd, and as much of IMAP (RFC 3501 and RFC 2177) as a reader needs.

tests/channels/mail/test_on_dovecot.py runs the same channel against a real IMAP server.
"""

import asyncio
import imaplib
import itertools
import logging
import re
import shlex
import socket
import threading
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate
from html import unescape

from tests.channels.contract.platform import Platform, Post, Trait
from tests.support.dovecot import PASSWORD, RECEIVING_HOST, text_of, trace_headers
from tests.support.loop import now
from tests.support.telegram import ME

BOT = "bot@example.org"


def address(user):
    return f"user{user}@example.org"


class StandIn(Platform):
    """Each person keeps to one thread, unless `say` is given `new_thread`."""

    name = "mail"
    credential = "MAIL_PASSWORD"
    lacks = frozenset(
        {
            *(Trait.PAIRING, Trait.TRUSTED_SENDERS, Trait.GROUPS, Trait.THREADS, Trait.ALLOWED_CHANNELS),
            *(Trait.EDITS, Trait.DELETIONS, Trait.VOICE, Trait.QUOTED_FILES, Trait.NOVEL_KINDS),
            *(Trait.PREVIEWS, Trait.BUTTONS, Trait.LONG_BUTTONS, Trait.REACTIONS),
            *(Trait.LENGTH_LIMIT, Trait.SEPARATE_FILES),
            *(Trait.ACKNOWLEDGEMENTS, Trait.HISTORY, Trait.SAFE_RESENDS, Trait.RETRY_AFTER),
        }
    )

    def __init__(self):
        from turnkeeper.channels.mail import translate

        self.translator = translate, "messages"
        self.unconfirmed, self.limited, self.receipts = [], 0, {}
        self.folder, self.validity, self.uids = {}, 1, itertools.count(1)  # a mail's arrival and bytes, by its UID
        self.sent = []  # the recipient and the bytes of each of the bot's mails
        self.capabilities, self.most_bytes = "IMAP4rev1 IDLE", 25_000_000
        self.connect_s = self.smtp_connections = 0
        self.damaged = {}  # by a mail's UID: what a FETCH names when it has the server hang up
        self.replies = []  # to the next mails' DATA, each after whether the mail is taken. None hangs up
        self.password, self._blocked, self._down_until = PASSWORD, set(), 0
        self._connections, self._idling, self._threads, self._numbers = [], [], {}, itertools.count(1)

    def environment(self, port, users, admins):
        return {
            "MAIL_ADDRESS": BOT,
            "MAIL_PASSWORD": PASSWORD,
            "MAIL_IMAP_SERVER": "imap+plain://localhost",
            "MAIL_SMTP_SERVER": "smtp+plain://localhost",
            "MAIL_VERIFIERS": RECEIVING_HOST,
            "MAIL_ALLOWED_USERS": ",".join(map(address, users)),
            "MAIL_ADMINS": ",".join(map(address, admins)),
        }

    def attach(self, world, monkeypatch):
        from aiosmtplib import SMTP

        connect = SMTP.connect

        async def connect_to_us(client):
            client.hostname = client.port = None
            return await connect(client, sock=await self._accept_smtp())

        monkeypatch.setattr(SMTP, "connect", connect_to_us)
        monkeypatch.setattr("imapclient.imap4.IMAP4WithTimeout._create_socket", lambda *_: self._accept_imap())
        logging.getLogger("mail.log").setLevel(logging.ERROR)

    def user_id(self, user):
        return address(user)

    # What people do.

    def write(self, text, user=ME, *, reply_to=None, new_thread=False, headers=None):
        mail = EmailMessage(policy.SMTP)
        fields = {"From": f"User{user} <{address(user)}>", "To": BOT, "Subject": "Hello", "Date": formatdate(now())}
        fields["Message-ID"] = own_id = f"<{next(self._numbers)}@example.org>"
        if reply_to:
            fields |= {"Subject": "Re: Hello", "In-Reply-To": reply_to.id}
        elif not new_thread and (first := self._threads.setdefault(user, own_id)) != own_id:
            fields |= {"Subject": "Re: Hello", "In-Reply-To": first, "References": first}
        for name, value in (fields | (headers or {})).items():
            mail[name] = value
        mail.set_content(text)
        return mail

    def say(self, text, user=ME, *, reply_to=None, bot=False, new_thread=False, headers=None, forged=False, **media):
        headers = {"Auto-Submitted": "auto-replied"} if bot else headers
        mail = self.write(text, user, reply_to=reply_to, new_thread=new_thread, headers=headers)
        for kind, media_type, name in (("picture", "image/png", "a.png"), ("video", "video/mp4", "a.mp4")):
            if media.get(kind):
                mail.add_attachment(media[kind], *media_type.split("/"), filename=name)
        if file := media.get("file"):
            mail.add_attachment(file[1], "application", "octet-stream", filename=file[0])
        return {"id": mail["Message-ID"], "uid": self.receive(bytes(mail), None if forged else address(user))}

    def receive(self, raw, login):
        return self._append(trace_headers(login, login or "nobody@example.net", BOT, raw) + raw)

    def again(self, said):
        self._append(self.folder[said["uid"]][1])

    def _append(self, raw):
        self.folder[uid := next(self.uids)] = now(), raw
        for connection in self._idling:
            with suppress(OSError):
                connection.send(b"* %d EXISTS\r\n" % len(self.folder), socket.MSG_DONTWAIT)
        return uid

    def renumber(self):
        self.validity, self.uids = self.validity + 1, itertools.count(1)
        self.folder = {next(self.uids): mail for mail in reversed(self.folder.values())}
        self.disconnect(0)

    def mails(self, user=ME):
        return [message_from_bytes(raw, policy=policy.default) for to, raw in self.sent if to == address(user)]

    def posts(self, user=ME, *, group=None, thread=None):
        return [_post(mail) for mail in self.mails(user)]

    # Faults.

    def lose_response(self):
        self.replies.append((True, None))

    def lose_request(self):
        self.replies.append((False, None))

    def fail_after_posting(self):
        self.replies.append((True, "Internal error"))  # a 4xx would say that the mail was not taken

    def block(self, user):
        self._blocked.add(address(user))

    def revoke(self):
        self.password = None
        self.disconnect(0)

    def disconnect(self, seconds):
        self._down_until = now() + seconds
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._connections, self._idling = [], []

    def least_seconds(self, conversations):
        return 0

    @property
    def listening(self):
        return bool(self._idling if "IDLE" in self.capabilities else self._connections)

    def _check_is_up(self):
        if now() < self._down_until:
            raise ConnectionRefusedError(111, "Connection refused")

    # SMTP.

    async def _accept_smtp(self):
        from aiosmtpd.smtp import SMTP, AuthResult

        def log_in(*given):
            return AuthResult(success=given[-1].password.decode() == self.password, handled=False)

        await asyncio.sleep(self.connect_s)
        self._check_is_up()
        self.smtp_connections += 1
        options = {"authenticator": log_in, "auth_require_tls": False, "data_size_limit": self.most_bytes}
        session = SMTP(self, hostname="localhost", **options)
        ours, theirs = socket.socketpair()
        await asyncio.get_running_loop().connect_accepted_socket(lambda: session, theirs)
        return ours

    async def handle_RCPT(self, server, session, envelope, recipient, options):
        if not session.authenticated:
            return "530 5.7.0 Authentication required"
        if recipient in self._blocked:
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(recipient)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        is_taken, reply = self.replies.pop(0) if self.replies else (True, "250 OK")
        if is_taken:
            self.sent += [(recipient, envelope.original_content) for recipient in envelope.rcpt_tos]
        if reply is None:
            server.transport.abort()
        return reply or "421 Closing"

    # IMAP. Its client blocks, and with it virtual time, so each connection is served on a thread.

    def _accept_imap(self):
        self._check_is_up()
        ours, theirs = socket.socketpair()
        ours.settimeout(20)
        self._connections.append(theirs)
        threading.Thread(target=self._serve, args=(theirs,), daemon=True).start()
        return ours

    def _serve(self, connection):
        with suppress(OSError), connection, connection.makefile("rb") as lines:
            connection.sendall(b"* OK Ready\r\n")
            for line in lines:
                tag, *words = shlex.split(line.decode())
                if words == ["IDLE"]:
                    self._idling.append(connection)
                    connection.sendall(b"+ idling\r\n")
                else:
                    data, status = self._answer(words)
                    connection.sendall(data + f"{tag} {status}\r\n".encode())
        with suppress(ValueError):
            self._idling.remove(connection)

    def _answer(self, words):
        match words:
            case ["CAPABILITY"]:
                return f"* CAPABILITY {self.capabilities}\r\n".encode(), "OK Done"
            case ["LOGIN", _, password]:
                return b"", "OK Done" if password == self.password else "NO [AUTHENTICATIONFAILED] No"
            case ["EXAMINE", "INBOX"]:
                status = f"* {len(self.folder)} EXISTS\r\n* OK [UIDVALIDITY {self.validity}] Valid\r\n"
                return status.encode(), "OK [READ-ONLY] Done"
            case ["UID", "SEARCH", *criteria]:
                return " ".join(["* SEARCH", *map(str, self._search(criteria))]).encode() + b"\r\n", "OK Done"
            case ["UID", "FETCH", uids, *items]:
                return b"".join(self._fetch(int(uid), items[-1]) for uid in uids.split(",")), "OK Done"
        return b"", "BAD Unknown command"

    def _search(self, criteria):
        match criteria:
            case ["UID", span]:  # N:* always takes in the last mail
                return [uid for uid in self.folder if uid >= min(int(span.removesuffix(":*")), max(self.folder))]
            case ["HEADER", name, value]:
                return [uid for uid, (_, raw) in self.folder.items() if value in message_from_bytes(raw).get(name, "")]
        return list(self.folder)

    def _fetch(self, uid, item):
        if uid not in self.folder:
            return b""
        if self.damaged.get(uid, "nothing") in item:
            raise ConnectionResetError
        arrived, raw = self.folder[uid]
        section, most = re.fullmatch(r"BODY\.PEEK\[(HEADER|)\]<0\.(\d+)>\)", item).groups()
        data = (raw.partition(b"\r\n\r\n")[0] + b"\r\n\r\n" if section else raw)[: int(most)]
        items = f"UID {uid} INTERNALDATE {imaplib.Time2Internaldate(arrived)} RFC822.SIZE {len(raw)}"
        number = list(self.folder).index(uid) + 1
        return f"* {number} FETCH ({items} BODY[{section}]<0> {{{len(data)}}}\r\n".encode() + data + b")\r\n"


def _post(mail):
    html = mail.get_body(("html",)).get_content()
    code = [unescape(block) for block in re.findall(r"<pre[^>]*><code>(.*?)</code></pre>", html, re.DOTALL)]
    file = next(mail.iter_attachments(), None)
    is_picture = bool(file) and file.get_content_maintype() == "image"
    data = file.get_payload(decode=True) if file else None
    return Post(mail["Message-ID"].strip(), text_of(mail), code=code, file=data, is_picture=is_picture)
