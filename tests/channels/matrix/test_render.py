import re
from html import unescape

import pytest

from turnkeeper.channels.matrix import content, render
from turnkeeper.channels.matrix.api import as_bytes

BOT = "@bot:example.org"
TAGS = {"p", "a", "em", "strong", "code", "br"}


def messages(text):
    return [render.message(chunk) for chunk in render.render(text, markdown=True)]


@pytest.mark.parametrize(
    "text",
    [
        "*a* <img src=x onerror=alert(1)> <mx-reply>b</mx-reply> <font color=red>c</font>",
        "*a* ![chart](https://example.org/?secret) ![b](mxc://example.org/b)",
        '*a* [b](javascript:alert(1)) [c](https://example.org/"onclick="d) [e](/home/f.txt)',
        f"*a* @room `@ROOM` [{BOT}](https://matrix.to/#/{BOT})",
    ],
)
def test_a_models_text_adds_no_tag_and_pings_nobody(text):
    (chunk,) = render.render(text, markdown=True)
    edit = render.edit("$post", chunk)
    for message in (edit, edit["m.new_content"]):
        assert (message["m.mentions"], "@room" in message["body"].lower()) == ({}, False)
    for tag, attributes in re.findall(r"<(\w+)([^>]*)>", edit["m.new_content"]["formatted_body"]):
        assert tag in TAGS
        assert re.fullmatch(r'( href="https://[^"]*")?', attributes)


@pytest.mark.parametrize("unit", ["\x01", '"', "😀", "*<* ", "- &\n", "|a|b|\n|-|-|\n"])
def test_every_post_fits_an_encrypted_event_and_nothing_is_lost(unit):
    chunks = render.render(text := unit * (14_000 // len(unit)), markdown=True)
    assert max(len(as_bytes(render.edit("$post", chunk))) for chunk in chunks) * 4 / 3 < 62_000
    assert sum(chunk.text.count(unit[0]) for chunk in chunks) >= text.count(unit[0])


def test_each_post_of_a_long_table_has_its_heading():
    rows = [f"| row{number} | `str | None` |" for number in range(600)]
    posts = [message["formatted_body"] for message in messages("\n".join(["| a | b |", "|---|---|", *rows]))]
    assert (len(posts), [post.count("<th>a</th>") for post in posts]) == (3, [1, 1, 1])
    assert re.findall(r"row(\d+)</td>\n<td><code>str \| None", unescape("".join(posts))) == [*map(str, range(600))]


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ({"body": "> <@a:b> old\n> words\n\nNew", "m.relates_to": {"m.in_reply_to": {"event_id": "$a"}}}, "New"),
        ({"body": "> my own quote\nNew", "m.relates_to": {"m.in_reply_to": {"event_id": "$a"}}}, "> my own quote\nNew"),
        (
            {"body": "see", "formatted_body": '<a href="https://a.test/?b&amp;c">see</a>'},
            "see\n[see](https://a.test/?b&c)",
        ),
        ({"msgtype": "m.location", "body": "Home", "geo_uri": "geo:1.5,2"}, "[Location: 1.5,2]\nHome"),
    ],
)
def test_what_the_model_is_given(message, text):
    assert content.read({"type": "m.room.message", "content": {"msgtype": "m.text"} | message}).text == text


@pytest.mark.parametrize(("body", "is_mention"), [(f"Ask {BOT}.", True), (f"{BOT}.uk hi", False), ("bot: hi", False)])
def test_only_the_whole_id_is_a_mention(body, is_mention):
    assert content.mentions({"body": body}, BOT) is is_mention
