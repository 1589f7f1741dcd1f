"""A real throwaway Dovecot, an SMTP server that delivers into it, and people with mailboxes.

The fixture `dovecot` is one `Server` for the whole run, so each test makes addresses of its own:

    async def test_a_mail_arrives(dovecot):
        bot, person = dovecot.person("bot"), dovecot.person("person")
        question = await person.send(bot.address, "Q1", subject="Hello")
        [mail] = await bot.wait_for_mails(1)
        await bot.send(person.address, "A1", reply_to=mail)
        [answer] = await person.wait_for_mails(1)
        assert answer["In-Reply-To"] == question["Message-ID"]

A gateway logs in at `HOST`, on `imap_port` and `smtp_port`, with an address and `PASSWORD`. Neither port has TLS. The
`Authentication-Results` that it may trust are those of `RECEIVING_HOST`. A test with this fixture runs on real time.
"""

import asyncio
import grp
import imaplib
import itertools
import os
import pwd
import re
import shutil
import signal
import smtplib
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from pathlib import Path

from tests.support.ports import ReservedPort

UNPACKED = Path(__file__).parents[2] / ".venv/dovecot"
HOST = "127.0.0.1"
PASSWORD = "mailbox-password"
DOMAIN = "example.org"
RECEIVING_HOST = "mx.example.org"
PATIENCE_S = 60

CONFIGURATION = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
libexec_dir = {unpacked}/usr/lib/dovecot
mail_plugin_dir = {unpacked}/usr/lib/dovecot/modules
import_environment = $import_environment LD_LIBRARY_PATH
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
protocols = imap
listen = {host}
ssl = no
disable_plaintext_auth = no
auth_failure_delay = 0
auth_username_chars =
mail_location = maildir:~/Maildir
mail_fsync = never
mail_max_userip_connections = 1000
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = 0
  }}
}}
"""


class Server:
    """`kill` ends Dovecot with SIGKILL and cuts every SMTP connection. `start` brings both back on the same ports."""

    def __init__(self):
        from tests.support.smtp import SmtpServer  # here, so that only the worker that needs aiosmtpd loads it

        assert UNPACKED.exists(), "Dovecot is not installed; `make dovecot` installs it"
        self.folder = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self._ports, self._numbers = (ReservedPort(), ReservedPort()), itertools.count(1)
        self.imap_port, self.smtp_port = (port.number for port in self._ports)
        self._configure()
        self.smtp = SmtpServer(HOST, self.smtp_port, PASSWORD, self._receive)
        self.start()

    def _configure(self):
        user = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")  # it keeps no mail as root
        self.folder.chmod(0o755)
        (self.folder / "mail").mkdir()
        os.chown(self.folder / "mail", user.pw_uid, user.pw_gid)
        (self.folder / "run").mkdir()
        (self.folder / "run/lib-of-dovecot").symlink_to(UNPACKED / "usr/lib/dovecot")  # see `dovecot` in the Makefile
        self._file = self.folder / "dovecot.conf"
        self._file.write_text(
            CONFIGURATION.format(
                folder=self.folder,
                unpacked=UNPACKED,
                user=user.pw_name,
                group=grp.getgrgid(user.pw_gid).gr_name,
                host=HOST,
                port=self.imap_port,
                password=PASSWORD,
            )
        )
        libraries = [UNPACKED / "usr/lib/dovecot", UNPACKED / "usr/lib/dovecot/modules/old-stats"]
        libraries += UNPACKED.glob("usr/lib/*-linux-gnu")
        self._env = {"LD_LIBRARY_PATH": ":".join(map(str, libraries)), "PATH": os.environ["PATH"]}

    def start(self):
        # Left to itself, `dovecot` would run this same command, but look for `doveconf` in /usr/bin.
        reader = [UNPACKED / "usr/bin/doveconf", "-f", "service=master", "-c", self._file, "-m", "master", "-e"]
        (self.folder / "run/master.pid").unlink(missing_ok=True)
        with (self.folder / "log").open("ab") as log:
            logged = log.tell()
            self.process = subprocess.Popen(
                [*reader, UNPACKED / "usr/sbin/dovecot", "-F", "-c", self._file],
                env=self._env,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + PATIENCE_S
        while not self._is_up():
            if self.process.poll() is not None or time.monotonic() > deadline or "Fatal" in self.log()[logged:]:
                self.process.terminate()
                raise RuntimeError(f"Dovecot did not start:\n{self.log()}")
            time.sleep(0.02)
        self.smtp.start()

    def _is_up(self):
        with suppress(OSError), socket.create_connection((HOST, self.imap_port), timeout=5) as connection:
            return connection.recv(4) == b"* OK"
        return False

    def kill(self):
        self.smtp.cut()
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def close(self):
        self.kill()
        self.smtp.close()
        for port in self._ports:
            port.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def log(self):
        return (self.folder / "log").read_text()

    def person(self, name="person", domain=DOMAIN):
        """Someone with a new address, and an empty mailbox."""
        return Person(self, f"{name}{next(self._numbers)}@{domain}")

    def settings(self, bot, people, imap_port=None, smtp_port=None):
        """Those of a gateway that has this mailbox, and these people as its admins."""
        everyone = ",".join(person.address for person in people)
        return {
            "MAIL_ADDRESS": bot.address,
            "MAIL_PASSWORD": PASSWORD,
            "MAIL_IMAP_SERVER": f"imap+plain://{HOST}:{imap_port or self.imap_port}",
            "MAIL_SMTP_SERVER": f"smtp+plain://{HOST}:{smtp_port or self.smtp_port}",
            "MAIL_VERIFIERS": RECEIVING_HOST,
            "MAIL_ALLOWED_USERS": everyone,
            "MAIL_ADMINS": everyone,
        }

    def imap(self, address):
        """A connection of `imaplib` that is logged in. Use it in a `with`."""
        connection = imaplib.IMAP4(HOST, self.imap_port, timeout=PATIENCE_S)
        connection.login(address, PASSWORD)
        return connection

    def append(self, address, raw):
        """Puts these very bytes in a mailbox, with no header added."""
        with self.imap(address) as connection:
            status, reason = connection.append("INBOX", None, None, raw)
        if status != "OK":
            raise imaplib.IMAP4.error(reason)

    def change_uid_validity(self, address):
        """Has Dovecot number the mails anew, as after a mailbox is restored. No connection may have it open."""
        maildir = self.folder / "mail" / address / "Maildir"
        for path in [maildir / "dovecot-uidlist", *maildir.glob("dovecot.index*"), *maildir.glob("dovecot.list*")]:
            path.unlink()

    def _receive(self, login, sender, recipients, raw):
        for recipient in recipients:
            self.append(recipient, trace_headers(login, sender, recipient, raw) + raw)


def trace_headers(login, sender, recipient, raw):
    """What a receiving server puts on top of a mail (RFC 5321 and RFC 8601), in the form that Gmail uses.

    A mail passes DMARC only if its sender logged in with the address in `From`. Any `Authentication-Results` that the
    mail came with stay below ours.
    """
    author = parseaddr(str(message_from_bytes(raw).get("From", "")))[1]
    domain = author.rpartition("@")[2]
    result = "pass" if login and login.lower() == author.lower() else "fail"
    return (
        f"Return-Path: <{sender.strip('<>')}>\r\n"
        f"Delivered-To: {recipient}\r\n"
        f"Authentication-Results: {RECEIVING_HOST};\r\n"
        f"       dkim={result} header.i=@{domain} header.s=mail;\r\n"
        f"       spf={result} smtp.mailfrom={sender};\r\n"
        f"       dmarc={result} (p=NONE sp=NONE dis=NONE) header.from={domain}\r\n"
        f"Received: from localhost by {RECEIVING_HOST} with ESMTP for <{recipient}>; {formatdate()}\r\n"
    ).encode()


class Person:
    """Writes and reads mail with the standard library alone, and so shares no code with the gateway's channel."""

    def __init__(self, server, address):
        self.server, self.address = server, address

    def write(self, to, text, *, subject="A question", reply_to=None, headers=None):
        """Returns a mail that is not sent yet. `reply_to` is a mail of the thread that it continues."""
        mail = EmailMessage(policy.SMTP)
        fields = {"From": self.address, "To": to, "Subject": subject, "Date": formatdate()}
        fields["Message-ID"] = make_msgid(domain=self.address.rpartition("@")[2])
        if reply_to:
            fields["Subject"] = "Re: " + re.sub(r"^Re: ", "", reply_to["Subject"] or "")
            fields["In-Reply-To"] = reply_to["Message-ID"].strip()
            fields["References"] = f"{reply_to['References'] or ''} {fields['In-Reply-To']}".strip()
        for name, value in (fields | (headers or {})).items():
            mail[name] = value
        mail.set_content(text)
        return mail

    async def send(self, to, text, *, authenticated=True, **more):
        """Writes a mail, sends it and returns it. One that is not `authenticated` fails DMARC, as a forged one does."""
        mail = self.write(to, text, **more)
        await self.submit(to, mail, authenticated=authenticated)
        return mail

    async def submit(self, to, mail, *, authenticated=True):
        """Sends an `EmailMessage`, or bytes. It is in the mailbox when this returns."""

        def talk():
            with smtplib.SMTP(HOST, self.server.smtp_port, "localhost", timeout=PATIENCE_S) as connection:
                if authenticated:
                    connection.login(self.address, PASSWORD)
                connection.sendmail(self.address, [to], bytes(mail))

        await asyncio.to_thread(talk)

    async def mails(self):
        """All that the mailbox holds, oldest first. Reading marks nothing as seen."""

        def fetch():
            with self.server.imap(self.address) as connection:
                _, [count] = connection.select("INBOX", readonly=True)
                parts = connection.fetch("1:*", "(BODY.PEEK[])")[1] if int(count) else []
            return [message_from_bytes(part[1], policy=policy.default) for part in parts if isinstance(part, tuple)]

        return await asyncio.to_thread(fetch)

    async def wait_for_mails(self, count):
        """Returns all the mails, once there are at least this many."""
        deadline = time.monotonic() + PATIENCE_S
        while len(mails := await self.mails()) < count:
            assert time.monotonic() < deadline, f"{self.address} has {len(mails)} of {count} mails"
            await asyncio.sleep(0.1)
        return mails


def text_of(mail):
    return mail.get_body(("plain",)).get_content().replace("\r\n", "\n").strip()


def has_cursor(scene):
    """Tells whether a gateway has found its place in the mailbox. It takes any mail from before that for an old one."""
    return bool(scene.rows("SELECT 1 FROM channel_values"))
