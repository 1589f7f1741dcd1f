"""Who counts as having written a mail."""

import pytest
from pydantic import ValidationError

from turnkeeper.channels.mail import mime, screening
from turnkeeper.channels.mail.account import Account
from turnkeeper.channels.mail.settings import MailSettings, Security, server

PASS = "mx.example.org; dmarc=pass header.from=example.com"
ACCOUNT = Account("bot@example.org", "", "", None, None, "INBOX", frozenset({"mx.example.org"}), None)


def author(*more, verdict=PASS, sender="Me <me@example.com>", to="bot@example.org"):
    lines = [f"Authentication-Results: {verdict}"] if verdict else []
    lines += [f"From: {sender}", f"To: {to}", *more, "", "Hello"]
    return screening.author(mime.parse("\r\n".join(lines).encode()), ACCOUNT)


@pytest.mark.parametrize(
    "case",
    [
        {"sender": "ME@Example.COM"},
        {"sender": '"Doe, <Me>" <me@example.com>'},
        {"sender": "Doe, Me <me@example.com>"},
        {"sender": "me@example.com (Me)"},
        {"sender": "me@example.com <me@example.com>"},
        {"sender": "Zoë\r\n <me@example.com>"},
        {"to": 'Other <o@example.net>, "The bot" <Bot+tag@example.org>'},
        {"verdict": "MX.example.org 1;\r\n spf=pass (a; b (c));\r\n dmarc = pass header.from=Example.com;"},
    ],
)
def test_a_proven_sender_is_heard(case):
    assert author("Auto-Submitted: no", **case).address == "me@example.com"


@pytest.mark.parametrize(
    "verdict",
    [
        "",
        "mx.example.org; none",
        "mx.example.org; spf=pass smtp.mailfrom=example.com; dkim=pass header.d=example.com",
        "mx.example.org; dmarc=fail header.from=example.com",
        "mx.example.org; dmarc=bestguesspass header.from=example.com",
        "mx.example.org; dmarc=pass",
        "mx.example.org; dmarc=pass header.from=example.com.example.net",
        "mx.example.org.example.net; dmarc=pass header.from=example.com",
        "dmarc=pass header.from=example.com",
        'mx.example.org; spf=pass smtp.mailfrom="; dmarc=pass header.from=example.com ;"@example.net',
        "mx.example.org; spf=pass (; dmarc=pass header.from=example.com ;)",
        f"{PASS}; dmarc=fail header.from=example.com",
        f"{PASS} (; dmarc=fail header.from=example.com",
        f"{PASS}{' ' * 30_000}; dmarc=fail header.from=example.com",
        f"mx.example.org; dmarc=fail header.from=example.com\r\nAuthentication-Results: {PASS}",
        f"other.example.net; none\r\nAuthentication-Results: {PASS}",
        "=?utf-8?q?mx.example.org;_dmarc=3Dpass_header.from=3Dexample.com?=",
    ],
    ids=lambda verdict: verdict[:70],
)
def test_only_the_topmost_verdict_of_our_own_server_proves_a_sender(verdict):
    with pytest.raises(screening.Unproven):
        author(verdict=verdict)


@pytest.mark.parametrize(
    "sender",
    [
        "other@example.com, me@example.com",
        "other@example.com <me@example.com>",
        "<other@example.com> <me@example.com>",
        "Group: me@example.com;",
        "<@example.net:me@example.com>",
        "=?utf-8?q?me?=@example.com",
        "other@example.com\r\nFrom: me@example.com",
        "m\u0435@example.com",
        "me@example.net",
    ],
)
def test_a_from_that_could_be_read_in_two_ways_is_nobodys(sender):
    with pytest.raises(screening.Unproven):
        author(sender=sender)


def test_a_name_cannot_pass_for_an_address():
    found = author(sender='"me@example.com" <other@example.com>')
    assert (found.address, found.name) == ("other@example.com", "other@example.com")


@pytest.mark.parametrize("to", ["o@example.net", '"bot@example.org" <o@example.net>', "bot@example.org\r\nTo: o@o.net"])
def test_a_signed_mail_to_someone_else_cannot_be_sent_on_to_us(to):
    with pytest.raises(screening.Unproven):
        author(to=to)


@pytest.mark.parametrize(
    "header",
    [
        "Auto-Submitted: auto-replied",
        "Auto-Submitted: auto-generated; x=y",
        "Precedence: Bulk",
        "List-Id: <list.example.com>",
        "X-Autoreply: yes",
        "X-Auto-Response-Suppress: DR, OOF",
        "Return-Path: <>",
        "Content-Type: multipart/report; boundary=a",
    ],
)
def test_a_programs_mail_is_passed_over(header):
    with pytest.raises(screening.PassedOver, match="a program sent it"):
        author(header)


@pytest.mark.parametrize("sender", ["no-reply@example.com", "MAILER-DAEMON@example.com", "bot@example.org"])
def test_some_senders_are_never_answered(sender):
    with pytest.raises(screening.PassedOver, match=r"a program|own address"):
        author(sender=sender)


@pytest.mark.parametrize(
    ("written", "port", "security"),
    [
        ("smtp.example.org", 465, Security.TLS),
        ("smtp.example.org:587", 587, Security.STARTTLS),
        ("smtp://smtp.example.org", 587, Security.STARTTLS),
        ("smtps://smtp.example.org:2465", 2465, Security.TLS),
        ("smtp+plain://[::1]:25", 25, Security.NONE),
    ],
)
def test_a_server_is_encrypted_unless_it_is_on_this_machine(written, port, security):
    assert (server(written, "smtp").port, server(written, "smtp").security) == (port, security)


@pytest.mark.parametrize(
    "written", ["imap+plain://imap.example.org", "https://example.org", "a@example.org", "a..b", "a:b"]
)
def test_a_wrong_server_is_refused(written):
    with pytest.raises(ValidationError):
        MailSettings(mail_imap_server=written)


def test_a_quoted_part_of_an_address_is_not_skipped():
    with pytest.raises(screening.Unproven):
        author(sender='"other."me@example.com')


def test_a_cc_that_was_added_to_a_signed_mail_does_not_count():
    def copied(covered):
        return author("Cc: bot@example.org", f"DKIM-Signature: v=1; bh=a;\r\n h={covered}; b=c", to="o@example.net")

    assert copied("From : To :\r\n CC").address == copied("From:Date").address == "me@example.com"
    with pytest.raises(screening.Unproven):
        copied("from:to:subject")


def test_only_the_first_line_may_be_that_of_an_mbox_file():
    line = b"From me@example.com Thu Dec 31 10:00:00 2026\r\n"
    screening.check_header_lines(line + b"To: bot@example.org\r\n\r\n")
    with pytest.raises(screening.Unproven):
        screening.check_header_lines(b"To: bot@example.org\r\n" + line + b"\r\n")


def test_a_charset_of_the_senders_choice_cannot_move_the_end_of_a_quotation():
    """In GBK, the byte 0x81 and the backslash after it are one letter. A server reads the backslash."""
    sender = b'From: "\x81\\" <me@example.com> (" <other@example.com> (\x81\\))'
    rest = f"\r\nTo: bot@example.org\r\nAuthentication-Results: {PASS}\r\nContent-Type: text/plain; charset=gbk\r\n\r\n"
    assert screening.author(mime.parse(sender + rest.encode()), ACCOUNT).address == "other@example.com"
