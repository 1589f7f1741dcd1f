"""Emphasis beside Chinese, Japanese and Korean text, wherever we parse Markdown."""

import re

import pytest

from tests.channels.telegram.test_render import spans
from turnkeeper.channels import terminal
from turnkeeper.channels.slack import markdown as slack
from turnkeeper.channels.telegram import render as telegram
from turnkeeper.server import markdown as page


def on_telegram(text):
    (chunk,) = telegram.render(text, markdown=True)
    return chunk.text, spans(chunk, "bold")


def on_slack(text):
    (paragraph,) = slack.paragraphs(text)
    bold = [run["text"] for run in paragraph.runs if run.get("style", {}).get("bold")]
    return "".join(run["text"] for run in paragraph.runs), bold


def on_the_page(text):
    html = page.html(text)
    return re.sub("<.*?>", "", html).strip(), re.findall("<strong>(.*?)</strong>", html)


def in_the_terminal(text):
    tokens = terminal._markdown(text).parsed[1].children
    bold = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "strong_open"]
    return "".join(token.content for token in tokens), bold


@pytest.mark.parametrize("shown", [on_telegram, on_slack, on_the_page, in_the_terminal])
@pytest.mark.parametrize(
    ("text", "plain", "bold"),
    [
        ("😀**天气：**今天多云，**注意：**傘", "😀天气：今天多云，注意：傘", ["天气：", "注意："]),  # noqa: RUF001
        ("これは**「重要」**です", "これは「重要」です", ["「重要」"]),
        ("**마크다운(Markdown)**은", "마크다운(Markdown)은", ["마크다운(Markdown)"]),
        ("**结论。**Python", "结论。Python", ["结论。"]),
        ("~~旧。~~新", "旧。新", []),
        ("`**好。**的` 和。\\*的", "**好。**的 和。*的", []),
    ],
)
def test_no_marker_is_shown(shown, text, plain, bold):
    assert shown(text) == (plain, bold)


def test_an_address_is_left_as_it_is():
    text = "[a](https://a.test/(*好))"
    assert 'href="https://a.test/(*%E5%A5%BD)"' in page.html(text)
    assert telegram.render(text, markdown=True)[0].markup[0]["url"] == "https://a.test/(*好)"
