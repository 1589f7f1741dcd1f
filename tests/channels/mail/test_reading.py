"""What is made of mail as different programs write it."""

from base64 import b64encode
from email.message import EmailMessage

import pytest

from turnkeeper.channels.mail import mime, threads, translate
from turnkeeper.channels.mail.screening import Author
from turnkeeper.core.channel import Address

BOT = "bot@example.org"
OURS = threads.new_id("0" * 24, "abc", BOT)
REPLY = f"In-Reply-To: {OURS}"


def read_raw(raw):
    mail = mime.parse(raw)
    outline = translate.outline(mail, Author("me@example.com", "Me"), Address("mail", BOT, "me@example.com"), 0)
    locator, commands = translate.Locator(1, 1), frozenset({"approve", "new", "queue"})
    return translate.messages(mail, outline, locator, our_address=BOT, commands=commands, is_whole=True)


def read(body, *headers):
    body = body if isinstance(body, bytes) else body.replace("\n", "\r\n").encode()
    return [message.content for message in read_raw("\r\n".join([*headers, "X: y", "", ""]).encode() + body)]


@pytest.mark.parametrize(
    "copy",
    [
        f"On Thu, 31 Dec 2026 at 10:00, <{BOT}> wrote:\n\n> A1\n>\n> more",
        f"On Thursday, December 31, 2026 at 10:00 AM The Household Bot <\n{BOT}> wrote:\n\n> A1",
        f"> On 31 Dec 2026, at 10:00, {BOT} wrote:\n> \n> A1",
        f"Am 31.12.26 um 10:00 schrieb {BOT}:\n> A1",
        "Le 31/12/2026 à 10:00, Bot a écrit\xa0:\n> A1",
        f"чт, 31 дек. 2026, 10:00 <{BOT}>:\n\n> A1",
        f"<{BOT}> 于2026年12月31日周四 10:00写道\uff1a\n\n> A1",
        f"{'_' * 32}\nFrom: {BOT} <{BOT}>\nSent: Thursday, December 31, 2026 10:00 AM\nTo: Me\nSubject: Re: Hi\n\nA1",
        f"Von: {BOT} <{BOT}>\nGesendet: Donnerstag, 31. Dezember 2026 10:00\nAn: Me\nBetreff: Re: Hi\n\nA1",
        "-----Original Message-----\nFrom: Bot\nSent: 31 December 2026 10:00\nTo: Me\n\nA1",
        f"-------- Original Message --------\nOn 31/12/2026 10:00, {BOT} wrote:\n\n> A1",
        f"On Thursday, 31 December 2026 at 10:00:00 GMT, <{BOT}> wrote:\n\n\nA1",
        f"-------- Original message --------From: {BOT} Date: 31/12/2026 10:00 (GMT) To: Me Subject: Re: Hi A1",
    ],
)
def test_a_copy_of_our_mail_is_stripped(copy):
    (content,) = read(f"Go on\n-- with this\n\n{copy}\n", REPLY)
    assert (content.text, content.brings_outside_text) == ("Go on\n-- with this", False)


def test_words_below_and_between_quotations_are_kept():
    introduction = f"On 31/12/2026 10:00, {BOT} wrote:\n"
    assert read(f"{introduction}> A1\n\nGo on", REPLY)[0].text == "Go on"
    between = "> Red?\nYes\n\n> Large?\nNo"
    assert read(introduction + between, REPLY)[0].text == between


@pytest.mark.parametrize(
    "text",
    [
        "At 10:00 the log said:\n> out of memory",
        "Plan this\nFrom: Paris\nTo: Rome\nLeaving: 10:30",
        f"On 31/12/2026 I wrote to {BOT} about this:\nthe roof",
        "Two lists\n-- \nred\nblue",
    ],
)
def test_a_senders_own_words_that_look_like_a_copy_are_kept(text):
    assert read(text, REPLY)[0].text == text


def test_someone_elses_quoted_mail_is_kept_as_theirs():
    (content,) = read("Is it so?\n\nOn 31/12/2026 10:00, o@example.net wrote:\n> It rains.", "In-Reply-To: <1@o>")
    assert (content.text, content.quoted, content.quote.endswith("It rains.")) == ("Is it so?", "o@example.net", True)


@pytest.mark.parametrize("headers", [["Subject: Fwd: Rent"], ["Subject: Re: Hi", REPLY]])
@pytest.mark.parametrize(
    "top",
    [
        "---------- Forwarded message ---------\nFrom: O <o@example.net>\nDate: Thu, 31 Dec 2026\n\n",
        "> Begin forwarded message:\n> \n> From: o@example.net\n> \n> ",
        f"{'_' * 32}\nFrom: O <o@example.net>\nSent: 31 December 2026 10:00\nTo: Me\n\n",
    ],
)
def test_forwarded_text_is_kept_and_is_not_the_senders_own(top, headers):
    contents = read(f"Sum it up\n\n{top}/new is due.", *headers)
    assert contents[0].text == "Sum it up"
    assert "/new is due." in (contents[-1].quote or contents[-1].text)
    assert (contents[-1].quoted or contents[-1].forwarded_from) == "o@example.net"


def test_an_attached_mail_is_read_with_its_files():
    inner, outer = EmailMessage(), EmailMessage()
    inner["From"], inner["Subject"] = "o@example.net", "Größe"
    inner.set_content("It is due.")
    inner.add_attachment(b"%PDF", "application", "octet-stream", filename="März.pdf")
    outer.set_content("Sum it up")
    outer.add_attachment(inner)
    own, forwarded = (message.content for message in read_raw(bytes(outer)))
    assert [(file.name, file.media_type) for file in own.attachments] == [("März.pdf", "application/pdf")]
    assert forwarded.text == "From: o@example.net\nSubject: Größe\n\nIt is due."


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("iso-8859-1", "cp1252", "“Größe” 5 €"),
        ("iso-8859-15", "iso8859-15", "Œuf à 5 €"),
        ("koi8-r", "koi8-r", "Привет"),
        ("gb2312", "gb18030", "朱镕基 😀"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("shift_jis", "cp932", "①日本語"),
        ("ISO-2022-JP", "iso2022_jp", "日本語"),
        ("iso-2022-kr", "iso2022_kr", "안녕"),
        ("iso-8859-8-i", "iso8859-8", "שלום"),
        ("windows-874", "cp874", "สวัสดี"),
        ("utf-7", "utf-7", "Größe"),
        ("unicode-1-1-utf-7", "utf-7", "Größe"),
        ("utf-16", "utf-16", "Größe"),
        ("utf-16le", "utf-16le", "Größe"),
        ("us-ascii", "utf-8", "Größe"),
        ("unknown-8bit", "utf-8", "Größe"),
        ("base64", "utf-8", "Größe"),
    ],
)
def test_any_declared_charset(label, codec, text):
    data = b64encode(text.encode(codec))
    headers = f"Content-Type: text/plain; charset={label}", "Content-Transfer-Encoding: base64"
    (content,) = read(data, *headers, f"Subject: =?{label}?B?{data.decode()}?=")
    assert (content.text, content.subject) == (text, text)


def test_a_letter_that_is_split_between_encoded_words_and_a_raw_one():
    assert read("Hi", "Subject: =?utf-8?q?Gr=C3?=\r\n =?utf-8?q?=B6sse?= à 5")[0].subject == "Grösse à 5"


def test_flowed_lines_are_joined():
    assert read("One long \nline\n >no quote", "Content-Type: text/plain; format=flowed")[0].text == (
        "One long line\n>no quote"
    )


def test_a_mail_in_html_alone():
    html = (
        "<html><head><meta charset=koi8-r><title>No</title><style>p{}</style></head><body><![if !x]><![odd]>"
        "<div style='display: none'>No</div><p>Привет &amp;\n <a href='https://example.net/a'>this</a><br>and"
        "<ol><li>one<li><s>two</s></ol><table><tr><td>a<td>b</tr><tr><td>1<td>2</table><pre>if x:\n  y</pre>"
        f"<div>On 31/12/2026, &lt;<a href='mailto:{BOT}'>{BOT}</a>&gt; wrote:<br></div><blockquote><p>A1<p>more"
    )
    (content,) = read(html.encode("koi8-r"), "Content-Type: text/html", REPLY)
    assert (
        content.text == "Привет & this (https://example.net/a)\nand\n\n1. one\n2. ~~two~~\n\na | b\n1 | 2\n\nif x:\n  y"
    )


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("\n /approve 1\xa01 CODE  Allow once\n\nRegards,\nMe", "/approve 1 1 CODE Allow once"),
        ("/queue One\nand two\n\n-- \nMe", "/queue One\nand two"),
        ("no\n\nSent from my iPhone", "no"),
        ("/tmp is full\nWhy?", "/tmp is full\nWhy?"),
        ("> /approve 1 1 CODE", "> /approve 1 1 CODE"),
    ],
)
def test_a_command_is_the_first_line(body, text):
    assert read(body, REPLY)[0].text == text


def test_a_mail_without_a_body():
    assert read("", "Subject: Is it raining?")[0].text == "Is it raining?"
    assert read("", "Subject: Re: Is it raining?", REPLY)[0].unreadable


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ("name*1=.pdf; name*0*=iso-8859-1'fr'caf%E9", "café.pdf"),
        ("name=cafe.pdf; name*=utf-8''caf%C3%A9.pdf", "café.pdf"),
        ('other="a; name=b"; NAME = "c;\\"d.pdf"', 'c;"d.pdf'),
        ("name*=a.pdf; name*0=a.pdf", "a.pdf"),
        ("name*=idna''a.pdf", "a.pdf"),
        ("name*=\0''a.pdf", "a.pdf"),
    ],
)
def test_a_files_name_is_read_however_its_parameter_is_written(parameters, name):
    (content,) = read("data", f"Content-Type: application/pdf; {parameters}")
    assert [file.name for file in content.attachments] == [name]


def test_parts_that_lie_too_deep_become_one_file():
    nested = "".join(f"--{level}\nContent-Type: multipart/mixed; boundary={level + 1}\n\n" for level in range(1500))
    (content,) = read(f"--0\n\nHello\n{nested}", "Content-Type: multipart/mixed; boundary=0")
    assert (content.text, len(content.attachments)) == ("Hello", 1)
