"""An SMTP server of aiosmtpd's, on a thread of its own, so that it outlives each test's event loop."""

import asyncio
import imaplib
import logging
import threading
import weakref

from aiosmtpd.smtp import SMTP, AuthResult


class SmtpServer:
    """Calls `deliver(login, sender, recipients, raw)` for each mail, and only then says that it has taken it.

    To play a fault, add to `next_replies`. Each entry is used up by one mail. A reply such as "451 Later" refuses the
    mail, and None delivers it but cuts the connection in place of the reply.
    """

    def __init__(self, host, port, password, deliver):
        self._address, self._password, self._deliver = (host, port), password, deliver
        self.next_replies = []
        self.taken = 0  # mails that were delivered
        self._listener, self._sessions = None, weakref.WeakSet()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        logging.getLogger("mail.log").setLevel(logging.ERROR)  # it logs every line, and warns of itself at each login

    def start(self):
        self._listener = self._run(self._loop.create_server(self._new_session, *self._address, backlog=1000))

    def cut(self):
        """Stops listening, and drops every connection without a word."""
        self._run(self._cut())

    def close(self):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _cut(self):
        self._listener.close()
        for session in list(self._sessions):
            if session.transport:
                session.transport.abort()
        await asyncio.sleep(0.01)  # so that the sessions' tasks end

    def _new_session(self):
        session = SMTP(
            self, hostname="localhost", authenticator=self._log_in, auth_require_tls=False, enable_SMTPUTF8=True
        )
        self._sessions.add(session)
        return session

    def _log_in(self, _server, _session, _envelope, _mechanism, given):
        is_right = given.password.decode() == self._password
        return AuthResult(success=is_right, handled=False, auth_data=given.login.decode() if is_right else None)

    async def handle_DATA(self, server, session, envelope):
        reply = self.next_replies.pop(0) if self.next_replies else "250 OK"
        if reply and not reply.startswith("250"):
            return reply
        try:
            mail = (session.auth_data, envelope.mail_from, envelope.rcpt_tos, envelope.original_content)
            await asyncio.to_thread(self._deliver, *mail)
            self.taken += 1
        except (OSError, imaplib.IMAP4.error):
            reply = None  # Dovecot went down, and may have stored the mail first, so neither reply would be true
        if reply is None:
            server.transport.abort()
        return reply or "421 Closing"
