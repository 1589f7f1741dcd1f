"""The real servers, and their people, do what the tests of the channels rely on."""

import smtplib

import pytest

from tests.support.dovecot import RECEIVING_HOST, text_of

pytestmark = pytest.mark.slow


async def test_two_people_talk_in_an_encrypted_room_across_a_kill(synapse):
    async with synapse.person() as first, synapse.person() as second:
        room = await first.create_room(second.user_id)
        await second.join(room)
        await first.wait_for_member(room, second.user_id)
        await first.edit(room, await first.say(room, "draft"), "one")
        await first.redact(room, await first.say(room, "taken back"))
        synapse.kill()
        synapse.start()
        await first.send_file(room, "two.txt", b"bytes", "text/plain")
        assert await second.wait_for_text(room, "two.txt") == ["one", "two.txt"]
        last = (await second.events(room))[-1]
        assert last["was_encrypted"]
        assert await second.download(last["content"]) == b"bytes"


async def test_mail_is_stamped_and_outlives_a_kill(dovecot):
    first, second = dovecot.person(), dovecot.person()
    await first.send(second.address, "real")
    dovecot.kill()
    with pytest.raises(ConnectionRefusedError):
        await first.send(second.address, "refused")
    dovecot.start()
    await first.send(second.address, "forged", authenticated=False)
    real, forged = await second.mails()
    assert (text_of(real), text_of(forged)) == ("real", "forged")
    assert real["Authentication-Results"].startswith(RECEIVING_HOST)
    assert "dmarc=pass" in real["Authentication-Results"]
    assert "dmarc=fail" in forged["Authentication-Results"]


async def test_a_mail_can_be_refused_or_its_reply_lost(dovecot):
    person = dovecot.person()
    dovecot.smtp.next_replies += ["451 Later", None]
    with pytest.raises(smtplib.SMTPDataError):
        await person.send(person.address, "refused")
    with pytest.raises(smtplib.SMTPServerDisconnected):
        await person.send(person.address, "delivered")
    assert [text_of(mail) for mail in await person.mails()] == ["delivered"]


async def test_a_mailbox_can_be_numbered_anew(dovecot):
    person = dovecot.person()
    await person.send(person.address, "kept")

    def validity():
        with dovecot.imap(person.address) as connection:
            return connection.status("INBOX", "(UIDVALIDITY)")

    before = validity()
    dovecot.change_uid_validity(person.address)
    assert validity() != before
    assert [text_of(mail) for mail in await person.mails()] == ["kept"]
