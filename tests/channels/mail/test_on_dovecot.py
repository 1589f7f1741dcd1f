"""The channel against a real IMAP server, on real time."""

import pytest

from tests.support.dovecot import HOST, PASSWORD, RECEIVING_HOST, text_of
from tests.support.model import Reply
from turnkeeper.channels.mail import listener
from turnkeeper.channels.mail.declaration import MAIL
from turnkeeper.channels.mail.settings import MailSettings
from turnkeeper.config.refusal import Refused


def variables(dovecot, bot, me):
    return {
        "MAIL_ADDRESS": bot.address,
        "MAIL_PASSWORD": PASSWORD,
        "MAIL_IMAP_SERVER": f"imap+plain://{HOST}:{dovecot.imap_port}",
        "MAIL_SMTP_SERVER": f"smtp+plain://{HOST}:{dovecot.smtp_port}",
        "MAIL_VERIFIERS": RECEIVING_HOST,
        "MAIL_ALLOWED_USERS": me.address,
    }


@pytest.fixture
def pair(dovecot, world):
    bot, me = dovecot.person("bot"), dovecot.person("me")
    world.configure(TELEGRAM_BOT_TOKEN="", **variables(dovecot, bot, me))
    return bot, me


async def start(world):
    await world.start()
    await world.until(lambda: world.rows("SELECT 1 FROM channel_values"))


async def texts(world, person, count):
    await person.wait_for_mails(count)
    await world.settle()
    return [text_of(mail) for mail in await person.mails()]


async def test_idle_brings_new_mail_and_nothing_old_or_forged_is_answered(dovecot, world, pair, monkeypatch):
    bot, me = pair
    monkeypatch.setattr(listener, "IDLE_POLL_S", 3600)
    monkeypatch.setattr(listener, "POLL_S", 3600)
    await me.send(bot.address, "Q9")
    await start(world)
    await me.send(bot.address, "Q8", authenticated=False)
    question = await me.send(bot.address, "Q1")
    (answer,) = await me.wait_for_mails(1)
    assert (answer["In-Reply-To"], answer["Subject"]) == (question["Message-ID"], "Re: A question")
    await me.send(bot.address, "Q2", reply_to=answer)
    assert await texts(world, me, 2) == ["A1", "A2"]
    assert world.model.asks[-1].questions == ["Q1", "Q2"]
    with dovecot.imap(bot.address) as imap:
        imap.select("INBOX", readonly=True)
        assert imap.search(None, "SEEN")[1] == [b""]


async def test_a_new_uid_validity_answers_what_is_new_and_nothing_twice(dovecot, world, pair):
    bot, me = pair
    await me.send(bot.address, "Q9")
    await start(world)
    await me.send(bot.address, "Q1")
    await texts(world, me, 1)
    await world.end()
    await me.send(bot.address, "Q2")
    before = world.rows("SELECT value FROM channel_values")[0][0]
    validity = listener.Cursor.read(before).validity
    # Dovecot takes the new one from the clock, or counts on from the last.
    dovecot.change_uid_validity(bot.address)
    await start(world)
    assert await texts(world, me, 2) == ["A1", "A2"]
    assert listener.Cursor.read(world.rows("SELECT value FROM channel_values")[0][0]).validity != validity


async def test_a_file_comes_in_and_goes_out_with_the_answer(dovecot, world, pair):
    bot, me = pair
    await start(world)
    world.model.play(Reply("Here it is.", calls=[("send_file", {"path": "received/1.1-a.bin"})]))
    mail = me.write(bot.address, "Q1")
    mail.add_attachment(b"\0\xff data", maintype="application", subtype="octet-stream", filename="a.bin")
    await me.submit(bot.address, mail)
    assert await texts(world, me, 1) == ["Here it is.\n\n(Attached: 1.1-a.bin)\n\nA1"]
    (answer,) = await me.mails()
    assert [file.get_content() for file in answer.iter_attachments()] == [b"\0\xff data"]


async def check(dovecot, bot, me, **changes):
    values = {name.lower(): value for name, value in (variables(dovecot, bot, me) | changes).items()}
    return await MAIL.guide.check(MailSettings(**values))


async def test_the_check_tells_why_a_person_would_get_no_answer(dovecot):
    bot, me = dovecot.person("bot"), dovecot.person("me")
    assert "Send the bot a mail" in (await check(dovecot, bot, me)).warnings[0]
    await me.send(bot.address, "Hello")
    assert (await check(dovecot, bot, me)).warnings == ()
    assert RECEIVING_HOST in (await check(dovecot, bot, me, MAIL_VERIFIERS="mx.other.example")).warnings[0]
    await me.send(bot.address, "Hello", authenticated=False)
    assert "dmarc=fail" in (await check(dovecot, bot, me)).warnings[0]


async def test_the_check_names_what_is_wrong_and_no_password_goes_unencrypted_unasked(dovecot):
    bot, me = dovecot.person("bot"), dovecot.person("me")
    for changes, cause in (
        ({"MAIL_PASSWORD": "wrong"}, "MAIL_PASSWORD"),
        ({"MAIL_FOLDER": "Missing"}, "MAIL_FOLDER"),
        ({"MAIL_IMAP_SERVER": f"{HOST}:{dovecot.imap_port}"}, "offers no encryption"),
        ({"MAIL_SMTP_SERVER": f"{HOST}:{dovecot.smtp_port}"}, "STARTTLS"),
    ):
        with pytest.raises(Refused, match=cause):
            await check(dovecot, bot, me, **changes)
