"""`make chaos-mail`: on a real Dovecot, nothing is lost or reordered, and any repeat is labelled."""

import asyncio
import smtplib
from contextlib import aclosing, suppress

import pytest

from tests.chaos.judge import IN_DOUBT, PARKED, Verdict, judge_mailbox
from tests.chaos.relay import Instant, Relays
from tests.chaos.run import Run
from tests.support.dovecot import has_cursor, text_of

pytestmark = pytest.mark.chaos

PEOPLE = 6
MOST_IN_A_THREAD = 12
END_OF_MAIL = rb"\r\n\.\r\n\Z"
INSTANTS = (
    Instant("after the server took a post", END_OF_MAIL, rb"^250"),
    Instant("as a message came in", response=rb"BODY\[\]", arrives=True),
    Instant("before a post reached the server", END_OF_MAIL),
    Instant("as a post was confirmed", END_OF_MAIL, rb"^250", arrives=True),
)


async def submit(person, bot, mail):
    """Tries until the server says yes, as a mail program does. So the bot's mailbox may get a mail twice."""
    while True:
        with suppress(OSError, smtplib.SMTPException):
            return await person.submit(bot.address, mail)
        await asyncio.sleep(0.2)


async def talk(run, person, threads, bot):
    while run.is_talking:
        threads.append(thread := [])
        for _ in range(run.random.randint(1, MOST_IN_A_THREAD)):
            earlier = thread[-1] if thread else None
            thread.append(person.write(bot.address, run.question(), subject=f"Topic {len(threads)}", reply_to=earlier))
            await submit(person, bot, thread[-1])
            await run.pause()
            if not run.is_talking:
                return


async def test_random_kills(process, dovecot):
    bot, relays = dovecot.person("bot"), Relays(dovecot.imap_port, dovecot.smtp_port)
    threads = {dovecot.person(): [] for _ in range(PEOPLE)}
    heeded = set()  # the notices that a person has acted on

    async def judge():
        verdict = Verdict()
        for person, their_threads in threads.items():
            verdict.add(judge_mailbox(their_threads, await person.mails()), f"the mailbox of {person.address}")
        return verdict

    async def go_on():
        for person, their_threads in threads.items():
            for mail in await person.mails():
                text, about = text_of(mail), (mail["In-Reply-To"] or "").strip()
                thread = next((one for one in their_threads if about in (sent["Message-ID"] for sent in one)), None)
                if thread and text.startswith((PARKED, IN_DOUBT)) and mail["Message-ID"] not in heeded:
                    heeded.add(mail["Message-ID"])
                    words = run.question() if text.startswith(PARKED) else "/retry"
                    thread.append(person.write(bot.address, words, reply_to=thread[-1]))
                    await submit(person, bot, thread[-1])

    async with aclosing(Run(process, dovecot, relays, INSTANTS)) as run:
        # These people write more in a run than the default lets anyone write in a day.
        await run.start(dovecot.settings(bot, threads, *relays.ports) | {"MAIL_DAILY_LIMIT": "100000"})
        await process.until(lambda: has_cursor(process))
        for person, their_threads in threads.items():
            run.add_talker(talk(run, person, their_threads, bot))
        await run.kill_often()
        run.conclude("mail", await run.settle(judge, go_on))
