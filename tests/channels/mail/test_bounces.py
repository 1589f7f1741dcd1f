"""Reports that a mail did not arrive, laid out as RFC 3464 has them, and in the free text of other servers."""

import asyncio

import pytest
from typer.testing import CliRunner

from tests.channels.contract.mail import BOT, address
from tests.support.telegram import ME, OTHER, TOKEN
from turnkeeper.channels.mail import bounces
from turnkeeper.cli.main import app

OURS = f"<{'a' * 24}.thread.turnkeeper@example.org>"
HEADERS = f"From: {BOT}\nMessage-ID: {OURS}\n"
STRANGERS_WORDS = "visit evil.example"


def report(*parts, headers=""):
    head = (
        f"From: Mail Delivery System <MAILER-DAEMON@example.org>\nTo: {BOT}\nAuto-Submitted: auto-replied\n{headers}"
        'Content-Type: multipart/report; report-type=delivery-status;\n\tboundary="outer"\n\n'
    )
    body = "".join(f"--outer\nContent-Type: {kind}\n\n{text}\n" for kind, text in parts)
    return f"{head}{body}--outer--\n".replace("\r\n", "\n").replace("\n", "\r\n").encode()


def status(action="failed", code="5.1.1", kind="message/delivery-status"):
    return kind, (
        "Reporting-MTA: dns; mx.example.org\nX-Postfix-Queue-ID: 4F2A1\n\n"
        f"Final-Recipient: rfc822; other@evil.example\nAction: {action}\nStatus: {code}\n"
        f"Diagnostic-Code: smtp; 550 5.1.1\n    {STRANGERS_WORDS}\n"
    )


NOTE = "text/plain", STRANGERS_WORDS
GMAILS_NOTE = (
    'multipart/related; boundary="inner"',
    "--inner\nContent-Type: text/html\n\n<p>Address not found</p>\n"
    f"--inner\nContent-Type: image/png\nContent-Transfer-Encoding: base64\n\n{'AAAA' * 2000}\n--inner--",
)
WHOLE = "message/rfc822", f"{HEADERS}\nA1"
FAILURES = {
    "Postfix": report(NOTE, status(), WHOLE),
    "Postfix, for a large mail": report(NOTE, status(), ("text/rfc822-headers", HEADERS)),
    "Postfix, with SMTPUTF8": report(NOTE, status(kind="message/global-delivery-status"), ("message/global", HEADERS)),
    "Gmail": report(GMAILS_NOTE, status(), WHOLE, headers=f"In-Reply-To: {OURS}\nX-Failed-Recipients: a@b.example\n"),
    "nothing returned": report(NOTE, status(), headers=f"In-Reply-To: {OURS}\n"),
    "capitals and comments": report(NOTE, status("Failed", "5.1.1 (no such mailbox)"), WHOLE),
    "cut off": report(NOTE, status(), ("message/rfc822", f"{HEADERS}\n{'A1 ' * 100_000}"))[: bounces.READ_BYTES],
}
NO_FAILURES = {
    "delayed": report(NOTE, status("delayed", "4.4.1"), WHOLE),
    "relayed": report(NOTE, status("relayed", "2.0.0"), WHOLE),
    "read receipt": report(NOTE, ("message/disposition-notification", "Disposition: displayed\n"), WHOLE),
    "another's mail": report(NOTE, status(), ("text/rfc822-headers", "Message-ID: <1@example.org>\n")),
    "no mail named": report(NOTE, status()),
    "empty": report(),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_read(name):
    assert bounces.read(FAILURES[name]) == (OURS, "the mail bounced with status 5.1.1")


@pytest.mark.parametrize("name", NO_FAILURES)
def test_other_reports_are_no_failure(name):
    assert bounces.read(NO_FAILURES[name]) is None


def test_a_status_that_is_no_code_is_left_out():
    assert bounces.read(report(NOTE, status(code=STRANGERS_WORDS), WHOLE)) == (OURS, "the mail bounced")


def notice(subject, text, sender="MAILER-DAEMON@example.org", headers=""):
    head = f"Return-Path: <>\nFrom: {sender}\nTo: {BOT}\nSubject: {subject}\n{headers}"
    return f"{head}\n{text}".replace("\r\n", "\n").replace("\n", "\r\n").encode()


EARLIER = f"<{'b' * 24}.thread.turnkeeper@example.org>"
REPLY = f"In-Reply-To: {OURS}\n"
QMAIL = (
    "I'm afraid I wasn't able to deliver your message to the following addresses.\n"
    "This is a permanent error; I've given up. Sorry it didn't work out.\n\n"
    "<a@b.example>:\nSorry, no mailbox here by that name. (#5.1.1)\n\n--- Below this line is a copy of the message.\n\n"
)
FREE_FAILURES = {
    "qmail": notice("failure notice", f"{QMAIL}References: {EARLIER}\n{HEADERS}\nYour flight is delayed."),
    "a folded id": notice("failure notice", f"{QMAIL}Message-Id:\n {OURS}\n"),
    "as a reply": notice("Undeliverable: Delayed flight", "Subject: Delayed flight\n550 5.1.1", headers=REPLY),
    "named in the text": notice("Notice", f"Your message {OURS} could not be\ndelivered: 5.1.1."),
    "only a code": notice("Unzustellbar", f"Fehler 5.1.1\n\n{HEADERS}", "postmaster@example.org"),
    "only the null sender": notice("Delivery Status Notification", f"550 5.1.1\n\n{HEADERS}", "mta@example.org"),
    "attached": notice(
        "Returned mail",
        f"--b\n\n5.1.1 User unknown\n--b\nContent-Type: message/rfc822\n\n{HEADERS}\nA1\n--b--\n",
        headers='Content-Type: multipart/mixed; boundary="b"\n',
    ),
}
FREE_NO_FAILURES = {
    "a delay": notice("Warning", f"Your message could not be delivered yet. It will be retried.\n\n{HEADERS}"),
    "a delay, by its subject": notice("Delayed Mail (still being retried)", f"It was not delivered.\n\n{HEADERS}"),
    "our own words": notice("Verzögert: Delivery failed", f"Wir versuchen es weiter.\n\n{HEADERS}\nUser unknown 5.1.1"),
    "out of office": notice("Abwesend: Re: Delivery failed", "Parcels cannot be delivered.", "a@b.example", REPLY),
    "the postmaster is away": notice("Out of office", "For undelivered mail, call.", "postmaster@b.example", REPLY),
    "a person's mail": notice("Undeliverable", QMAIL + HEADERS, "a@b.example").replace(b"<>", b"<a@b.example>"),
    "a reply to ours": notice("failure notice", f"{QMAIL}In-Reply-To: {OURS}\nMessage-ID: <1@example.org>\n"),
}


@pytest.mark.parametrize("name", FREE_FAILURES)
def test_a_failure_in_free_text_is_read(name):
    assert bounces.may_be_one(FREE_FAILURES[name])
    assert bounces.read(FREE_FAILURES[name]) == (OURS, "the mail bounced with status 5.1.1")


@pytest.mark.parametrize("name", FREE_NO_FAILURES)
def test_other_notices_are_no_failure(name):
    assert bounces.read(FREE_NO_FAILURES[name]) is None


async def bounce(stage, raw):
    stage.platform.receive(report(NOTE, status(), ("message/rfc822", raw.decode())), None)
    await asyncio.sleep(5)


async def start(stage):
    """Returns the bot's answer to a guest, once the admin has a chat too."""
    await stage.start()
    await stage.exchange("Q1")
    await stage.exchange("Q2", OTHER)
    return stage.platform.sent[-1][1]


@pytest.mark.both_databases
async def test_the_admin_is_told_once_and_retry_sends_the_answer_again(stage, world):
    answer = await start(stage)
    await bounce(stage, answer)
    await asyncio.sleep(4000)  # past the hour in which an alert is not repeated anyway
    await bounce(stage, answer)
    (_, alert) = stage.screen()
    assert f"A reply to {address(OTHER)} on mail did not arrive (the mail bounced with status 5.1.1)" in alert
    assert "evil" not in alert
    assert [to for to, _ in stage.platform.sent] == [address(ME), address(OTHER), address(ME)]
    assert world.fates() == ["answered", "undeliverable"]
    await stage.exchange("/why", OTHER)
    assert "bounced with status 5.1.1" in stage.platform.posts(OTHER)[-1].text
    await stage.exchange("/retry", OTHER)
    first, second = (post for post in stage.platform.posts(OTHER) if post.text == "A2")
    assert first.id != second.id
    await bounce(stage, answer)
    assert "undeliverable" not in world.fates()


async def test_the_admin_is_told_of_a_bounce_in_free_text(stage, world):
    answer = await start(stage)
    stage.platform.receive(notice("failure notice", QMAIL + answer.decode()), None)
    await asyncio.sleep(5)
    assert "did not arrive (the mail bounced with status 5.1.1)" in stage.screen()[-1]
    assert world.fates() == ["answered", "undeliverable"]


async def test_an_alert_that_bounces_brings_no_other(stage):
    await stage.start()
    await stage.exchange("Q1")
    for _ in range(3):
        await bounce(stage, stage.platform.sent[-1][1])
        await asyncio.sleep(4000)
    assert ["did not arrive" in text for text in stage.screen()] == [False, True]


async def test_a_bounce_of_a_mail_that_we_never_sent_does_nothing(stage, world):
    await start(stage)
    await bounce(stage, HEADERS.encode())
    assert (len(stage.platform.sent), world.fates()) == (2, ["answered", "answered"])


async def test_a_report_that_the_server_cannot_hand_out_holds_up_no_mail(stage):
    await stage.start()
    stage.platform.damaged[1] = "BODY.PEEK[]"
    assert stage.platform.receive(FAILURES["Postfix"], None) == 1
    stage.platform.say("Q1")
    await asyncio.sleep(300)
    assert stage.answers() == ["A1"]


async def test_a_bounce_of_a_reply_that_has_been_erased_does_nothing(stage, world):
    answer = await start(stage)
    forgot = CliRunner().invoke(app, ["forget", f"mail:{address(OTHER)}", "--yes"])
    assert forgot.exit_code == 0, forgot.output
    await bounce(stage, answer)
    assert (stage.screen(), "undeliverable" in world.fates()) == (["A1"], False)


async def test_an_admin_whose_own_mail_bounces_is_told_on_another_channel(stage, world):
    await stage.start(TELEGRAM_BOT_TOKEN=TOKEN)
    world.say("Q1")
    await stage.exchange("Q2")
    await bounce(stage, stage.platform.sent[-1][1])
    assert (stage.screen(), "did not arrive" in world.screen(ME)[-1]) == (["A2"], True)
