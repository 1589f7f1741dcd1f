"""Any mail: it is passed over or read, nobody passes for another sender, and no word of a person's is lost."""

import re
from collections import Counter
from email.message import EmailMessage
from email.parser import HeaderParser
from email.utils import getaddresses
from html import escape
from types import SimpleNamespace

from tests.fuzz.target import Parser, Target, as_text
from turnkeeper.channels.mail import bounces, html_text, imap, parts, quoting, translate
from turnkeeper.channels.mail.reader import Reader
from turnkeeper.core.channel import Content
from turnkeeper.store.db.columns import Document

BOT = "bot@bot.test"
PASSED = b"Authentication-Results: mx.test; dkim=pass; dmarc=pass (p=none) header.from=a.test\r\n"
FAILED = b"Authentication-Results: mx.test; dmarc=fail header.from=a.test\r\n"
HEAD = PASSED + f"From: Al <al@a.test>\r\nTo: {BOT}\r\n".encode()

_READER = Reader(
    SimpleNamespace(address=BOT, verifiers=frozenset({"mx.test"})),
    SimpleNamespace(name="mail", account=BOT),
    frozenset({"new", "stop"}),
)


def read(raw):
    """Returns the mail's messages, each of which the store must take."""
    messages = _READER._messages(imap.Fetched(1, 0, len(raw), raw), 1, translate.LARGEST_BYTES)
    for message in messages:
        Document(Content).process_bind_param(message.content, None)
        assert len(message.content.text) <= translate.TEXT_CHARS
        assert len(message.content.attachments) <= translate.FILES
    return messages


def sender(data):
    """The sender writes all but the topmost header, which is the server's verdict."""
    assert not read(FAILED + data)
    for message in read(PASSED + data):
        assert message.sender_id.endswith("@a.test")
        assert message.address.chat == message.sender_id
        written = HeaderParser().parsestr(data.decode("latin-1"))["from"] or ""
        if len(written) < 500:  # another parser finds no other address there
            others = {address.lower() for _, address in getaddresses([written]) if "@" in address}
            assert not any(re.fullmatch(r"[\w.]+@[\w.]+", other) for other in others - {message.sender_id})


def verdict(data):
    """A server repeats a sender's words in comments and quotes, with the signs that would end those escaped."""
    words = re.sub(rb'([\\()"])', rb"\\\1", re.sub(rb"[\r\n]", b"", data))
    rest = HEAD.removeprefix(PASSED) + b"Content-Type: text/plain; charset=gbk\r\n\r\nHello"
    failed = b'Authentication-Results: mx.test; spf=pass (%s) smtp.mailfrom="%s"@b.test; dmarc=none\r\n'
    assert not read(failed % (words, words) + rest)
    for message in read(b"Authentication-Results: " + data + b"\r\n" + rest):
        assert re.search(rb"(?is)mx\.test.*dmarc.*pass", data), message


def structure(data):
    """Whatever a person's program makes of a mail's parts, it is read."""
    read(HEAD + data)


def round_trip(data):
    """What Python's own library writes is read back as it was."""
    text = "a" + re.sub(r"[\r\ufeff]", "", as_text(data))
    name = "a" + "".join(filter(str.isalnum, text[:60]))
    mail = EmailMessage()
    mail.set_content(text, cte=("base64", "quoted-printable")[len(data) % 2])
    mail.add_attachment(data, maintype="image", subtype="png", filename=name)
    found = parts.of(imap.Fetched(1, 0, 0, mail.as_bytes()).parsed())
    assert found.text.rstrip("\n") == text.rstrip("\n")
    assert [(file.name, file.data) for file in found.files] == [(name, data)]


def bounce(data):
    """Anyone can write one, so it yields only an id of ours and a status code."""
    bounces.may_be_one(data[: imap.HEADER_BYTES])
    if found := bounces.read(data):
        assert "turnkeeper@" in found.message_id
        assert re.fullmatch(r"the mail bounced( with status [\d.]+)?", found.cause)


def html(data):
    text = as_text(data)
    html_text.read(text)
    assert _letters(html_text.read(f"<p>{escape(text)}</p>")) == _letters(text)


def quotations(data):
    """No word is doubled. Unless the mail holds a copy of ours, only a line that introduces a quotation is dropped."""
    text = as_text(data)
    for is_reply, to_us in ((False, False), (True, False), (True, True)):
        words = quoting.split(text, subject="Re: a", our_address=BOT, is_reply=is_reply, replies_to_us=to_us)
        kept = _letters(words.own + words.quote + words.forwarded + words.copy)
        assert not kept - _letters(text)
        assert to_us or BOT in text.lower() or kept == _letters(text)


def _letters(text):
    return Counter(filter(str.isalnum, text))


_SENDERS = [
    'From: "Al, B" (c) <Al@a.test>\r\nTo: x@b.test,\r\n Bot <bot+a@bot.test>\r\nSubject: =?utf-8?b?w6k=?=\r\n\r\na',
    f"From: al@a.test\nCc: {BOT}\nDKIM-Signature: h=to:cc; b=a\nAuto-Submitted: no\nReturn-Path: <a@a.test>\n\n/new",
    f"{PASSED.decode()}From: =?iso-8859-1?q?Al_=E9?= <al@a.test>\r\nTo: {BOT}\r\nPrecedence: bulk\r\n\r\na",
]
_MIXED = """Message-ID: <1@a.test>
Content-Type: multipart/mixed; boundary="a"

--a
Content-Type: multipart/alternative; boundary=b

--b
Content-Type: text/plain; charset=iso-8859-1; format=flowed; delsp=yes
Content-Transfer-Encoding: quoted-printable

H=E9=20
> there
--b
Content-Type: text/html

<meta charset="gbk"><p>Hi <img src="data:image/png;base64,AAAA">
--b--
--a
Content-Type: application/octet-stream; name="=?utf-8?q?=C3=A9.pdf?="
Content-Disposition: attachment; filename*0*=utf-8''%C3%A9; filename*1=".pdf"
Content-Transfer-Encoding: base64

AAAA
--a
Content-Type: message/rfc822

From: Bo <bo@b.test>
Subject: b

Inner
--a--
"""
_STRUCTURES = [
    _MIXED,
    b"Subject: Fwd: \xe9\nContent-Type: text/plain; charset=utf-8\n\n\xc3\xa9\xe9 a",
    f"In-Reply-To: <{'a' * 24}.t.turnkeeper@bot.test>\nReferences: <1@a.test>\n\n/stop\nThanks, Al\n-- \nAl",
    "Content-Type: multipart/encrypted; boundary=a\n\n--a\nContent-Transfer-Encoding: x-uuencode\n\nbegin 644 a\n--a--",
]
_OUR_ID = f"<{'a' * 24}.t.turnkeeper@bot.test>"
_BOUNCES = [
    f"From: MAILER-DAEMON@a.test\nSubject: failure notice\n\n550 5.1.1 User unknown\n\n---\nMessage-ID: {_OUR_ID}\n\na",
    f"Return-Path: <>\nX-Failed-Recipients: al@a.test\nIn-Reply-To: {_OUR_ID}\n\nIt is delayed, and will be retried.",
    "Content-Type: multipart/report; boundary=a\n\n--a\nContent-Type: message/delivery-status\n\nReporting-MTA: a\n\n"
    f"Action: failed\nStatus: 5.2.2\n--a\nContent-Type: text/rfc822-headers\n\nMessage-ID: {_OUR_ID}\n--a--",
]
_HTML = (
    '<style>a</style><p class="MsoNormal">a<br>b</p><blockquote><ol><li><a href="https://a.test">c</a><ul><li><s>d</s>'
    '</ul></ol></blockquote><pre>e\n<code>f</code></pre><table><tr><td>g<td hidden>h</table><hr><img alt="i">&nbsp;'
)
_QUOTATIONS = [
    f"Yes\n\nOn Fri, 15 Jan 2027 at 09:00, Bot <{BOT}> wrote:\n> a\n> (Attached: b)\n\nc",
    "On Friday the 15th of January 2027 at 09:00, a person with a long name\n<bo@b.test> wrote:\n> a\nb\n> c",
    "Yes\n\n-----Original Message-----\nFrom: Bo <bo@b.test>\nSent: Friday 9:00\nTo: Al\n\na",
    "See\n---------- Forwarded message ---------\nFrom: bo@b.test\n\na",
    f"Yes\nOn Friday, 9:00, Bot <{BOT}> wrote:\na",
]
_SENDERS_ONCE_FAILED = [
    b'From: "\x81\\" <al@a.test> (" <bo@a.test> (\x81\\))\nTo: bot@bot.test\nContent-Type: a/b; charset=gbk\n\na',
    'Content-Type: multipart/mixed; a="' + ";" * 250_000,
    b"Subject: \xe9\n" * 15_000,
]
_STRUCTURES_ONCE_FAILED = [
    "Content-Type: multipart/mixed; boundary*=idna''%ff\n\na",
    "Content-Type: text/plain; charset*=\0''a; name*=a; name*0=b; format*" + "1" * 5000 + "=a\n\na",
    "Content-Type: text/plain; charset=punycode\n\n" + "a" * 300_000 + "-" + "ba" * 200_000,
    "Content-Type: message/rfc822\n\n" * 1500,
    b"Content-Type: multipart/mixed; boundary=a\n\n" + b"--a\n\n\xe9\n" * 200,
]
_WORDS = [
    *("\r\n", "\n\n", "\n ", "\n> ", "From: ", "To: ", "Subject: ", "Content-Type: ", "; charset=", "; name*=", "*0*="),
    *("multipart/mixed; boundary=", "multipart/digest", "message/rfc822\n\n", "message/delivery-status", "--a\n"),
    *(
        "=?utf-8?q?",
        "=?a?b?",
        "?=",
        "utf-7",
        "utf-16",
        "idna",
        "punycode",
        "unicode_escape",
        "hex",
        "''",
        b"\xe9",
        b"\x81\\",
        "\0",
    ),
    *("; dmarc=pass", " header.from=a.test", "@a.test", "<bo@b.test>", BOT, " wrote:", " 9:00 ", "--------"),
    *("<blockquote>", "<li>", "<pre>", "</a>", '<a href="https://a.test">', "<!--", "</html>", *'()"\\<>;,: '),
]

TARGET = Target(
    sources=["channels/mail/"],
    words=_WORDS,
    parsers=[
        Parser(sender, imap.HEADER_BYTES, _SENDERS, _SENDERS_ONCE_FAILED),
        Parser(
            verdict, imap.HEADER_BYTES // 8, ["mx.test 1; dmarc = pass (a (b)) header.from=a.test", "); dmarc=pass"]
        ),
        Parser(structure, 2**20, _STRUCTURES, _STRUCTURES_ONCE_FAILED),
        Parser(round_trip, translate.TEXT_CHARS, ["é \nFrom a\n.\n--=\n"]),
        Parser(html, parts.HTML_CHARS, [_HTML]),
        Parser(quotations, translate.TEXT_CHARS, _QUOTATIONS),
        Parser(bounce, bounces.READ_BYTES, _BOUNCES),
    ],
)
