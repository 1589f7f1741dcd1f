"""Any text, on each platform: it fits, all of it is there in order, and none of it acts."""

import itertools
import re
from html import escape
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest
from hypothesis import example

from tests.channels.contract import slack as slack_api
from tests.support.properties import ODD, for_all, texts
from tests.support.telegram import units
from turnkeeper.agents.media import spoken_text
from turnkeeper.channels import terminal
from turnkeeper.channels.discord import render as discord
from turnkeeper.channels.slack import render as slack
from turnkeeper.channels.telegram import render as telegram
from turnkeeper.channels.telegram.channel import REPEAT_LABEL
from turnkeeper.core.channel import Chunk
from turnkeeper.core.text import Mask
from turnkeeper.server import maths
from turnkeeper.server.markdown import html

WORD = "¤"  # each becomes a letter that occurs only once, so that no cut can hide its loss
MARKS = [*"*_`~|<>[]()#\\$&!-=:^\t", "**", "__", "~~", "||", "```", "````", "$$", "&amp;", "&#0;", "\r\n", "\n    "]
BLOCKS = ["\n> ", "\n- ", "\n1. ", "\n# ", "\n```\n", "\n```py\n", "\n~~~", "\n---\n", "\n- [x] ", "\n[¤]: ", "[^¤]"]
TABLES = ["\n\n|¤|¤|\n|-|-|\n", "\n\n¤|¤\n-|-\n", "|¤|¤|¤|\n"]
LINKS = ["[¤](https://a.test/¤)", '[¤](https://a.test "¤")', "![¤](https://a.test/¤)", "](", "https://a.test/", "[](¤)"]
ACTIVE = ["@everyone", "<@U1>", "<!here>", "[¤](tg://user?id=1)", "[¤](javascript:¤)", "<script>", "<b onclick=¤>"]
HUGE = ["x" * 4100, "🙂" * 2050, "\\" * 1951, "**¤** " * 95, ">" * 120, "\n" + "- " * 60, "[" * 120, "*" * 120]
PIECES = [*[WORD] * 30, *[" "] * 10, *["\n", "\n\n"] * 4, *MARKS, *BLOCKS, *TABLES, *LINKS, *ACTIVE, *ODD, *HUGE]
TEXTS = texts(PIECES, 40)

ONCE_LOST = ['[¤](https://a.test "¤")', "[](¤)", "```", "|¤|\n|-|\n|`¤|¤`|", "[¤]: ¤", "```¤ ¤\n¤", ">" * 120 + "¤"]


def for_any_text(test):
    for text in ONCE_LOST:
        test = example(text)(test)
    return for_all(100, TEXTS)(test)


def written(text):
    """As the engine hands it over."""
    letters = map(chr, itertools.count(0x4E00))
    return Mask()(re.sub(WORD, lambda _: next(letters), text))


def words(text):
    return list(dict.fromkeys(re.findall("[\u4e00-\u9fff]", text + unquote(text))))


def in_order(shown, targets, text):
    """A link's target is beside its text, not in it."""
    seen = re.findall("[\u4e00-\u9fff]", shown)
    assert sorted({*seen, *words(shown + " " + " ".join(targets))}) == sorted(words(text))
    assert list(dict.fromkeys(seen)) == sorted(set(seen))


def bare(text):
    return "".join(text.split())


@for_any_text
def test_telegram(text):
    text = written(text)
    plain, marked = telegram.render(text, markdown=False), telegram.render(text, markdown=True)
    for chunk in plain + marked:
        assert chunk.text.strip()
        assert units(f"{chunk.text} …{REPEAT_LABEL}") <= 4096
        assert len(chunk.markup) <= 100
        edges = set(itertools.accumulate(map(units, chunk.text), initial=0)) if chunk.markup else ()
        for entity in chunk.markup:
            assert entity["length"] > 0
            assert {entity["offset"], entity["offset"] + entity["length"]} <= edges
            assert not re.search("mention|emoji|time", entity["type"])
            assert re.match("https?://", entity.get("url", "http://"))
    assert not any(chunk.markup for chunk in plain)
    assert bare("".join(chunk.text for chunk in plain)) == bare(text)
    targets = [entity.get("url", "") + entity.get("language", "") for chunk in marked for entity in chunk.markup]
    in_order("".join(chunk.text for chunk in marked), targets, text)
    assert bool(marked) == bool(text.strip())


@for_any_text
def test_discord(text):
    text = written(text)
    plain, marked = discord.render(text, markdown=False), discord.render(text, markdown=True)
    for chunk in plain + marked:
        assert chunk.text.strip()
        assert units(discord.content(Chunk(chunk.text, partial=True), repeat=True)) <= 2000
        assert chunk.text.count("```") % 2 == 0
    for chunk in plain:
        unescaped = re.sub(r"\\.|https?://[^\s<>`*|\\]+", "x", chunk.text)
        assert not re.search(r"[\\*`|<]", unescaped)
    assert bare("".join(re.sub(r"\\(.)", r"\1", chunk.text) for chunk in plain)) == bare(text)
    in_order("".join(chunk.text for chunk in marked), [], text)
    assert bool(marked) == bool(text.strip())


@for_any_text
def test_slack(text):
    text = written(text)
    plain, marked = slack.render(text, markdown=False), slack.render(text, markdown=True)
    for chunk, formless in itertools.product(plain + marked, (False, True)):
        fields = slack.fields(Chunk(chunk.text, chunk.markup, partial=True), repeat=True, plain=formless)
        slack_api.validate(fields["blocks"])
        assert len(fields["text"].encode()) < 4000
        assert not slack_api.pings(fields)
    blocks = [block for chunk in marked for block in slack.fields(chunk)["blocks"]]
    targets = [node["url"] for node in slack_api.walk(blocks) if "url" in node]
    assert all(re.match("https?://|mailto:", url) for url in targets)
    in_order("".join(map(slack_api.shown, blocks)), targets, text)
    assert bare("".join(slack_api.shown(slack.fields(chunk)["blocks"][0]) for chunk in plain)) == bare(text)
    assert bool(marked) == bool(text.strip())


class Page(HTMLParser):
    TAGS = "p br hr h1 h2 h3 h4 h5 h6 a em strong s code pre span blockquote ul ol li table thead tbody tr th td input"

    def __init__(self, source):
        super().__init__()
        self.text, self.values = "", []
        self.feed(source)
        self.close()

    def handle_starttag(self, tag, attributes):
        assert tag in {*self.TAGS.split(), *maths.TAGS}
        for name, value in attributes:
            assert name in ("href", "target", "rel", "class", "start", "title", "type", "checked", "disabled") or (
                tag in maths.TAGS and name in maths.ATTRIBUTES
            )
            assert name != "href" or re.match("https?:|mailto:", value)
            self.values.append(value)

    def handle_data(self, data):
        self.text += data


@for_any_text
def test_the_page(text):
    page = Page(html(text := written(text)) or escape(text))
    in_order(page.text, page.values, text)


def test_ordinary_markup_is_not_taken_for_lost_words():
    text = "**a** &amp; [b](https://a.test/é%20c)\n\n1. d\n1. e\n\n- [x] f\n\n```py title='g.py'\nh\n```\n"
    text += "\n|i|j|\n|-|-|\n|k|l|\n\n![m](https://a.test/n.png) <https://a.test/o>"
    shown = [html(text), *(chunk.text for to in (telegram, slack) for chunk in to.render(text, markdown=True))]
    assert not any("**" in one for one in shown)


def on_each_platform(text):
    """Returns what the page, Telegram and Slack show."""
    posts = ("".join(chunk.text for chunk in to.render(text, markdown=True)) for to in (telegram, slack))
    return [Page(html(text)).text, *posts]


@pytest.mark.parametrize(
    ("table", "cell"),
    [
        ("| Name | Type | Use |\n|---|---|---|\n| a | `str | None` | last |", "str | None"),
        ("| `a | b` | Use |\n|---|---|\n| c | last |", "a | b"),
        ("Name | Type\n--|--\na | str | last", "str | last"),
        ("> | Name | Type |\r\n> |---|---|\r\n> | `x || y` | last |", "x || y"),
    ],
)
def test_a_pipe_in_a_cell_costs_no_word_and_no_formatting(table, cell):
    text = f"**Bold**\n\n{table}"
    console = terminal._console()
    with console.capture() as printed:
        console.print(terminal._markdown(text))
    for shown in (*on_each_platform(text), printed.get()):
        assert cell in shown
        assert "last" in shown
        assert not re.search(r"[*`\\]", shown)
    assert "last" in spoken_text.words(text)[0]


def test_code_that_looks_like_a_table_is_left_alone():
    for shown in on_each_platform("```\n|a|\n|-|\n|`b|c`|d|\n```"):
        assert "|`b|c`|d|" in shown


def test_only_the_block_that_would_lose_words_is_shown_as_written():
    for shown in on_each_platform("**Before**\n\n```py main.py\nx\n```\n\n**After**"):
        assert re.search(r"^Before\s*```py main.py\nx\n```\s*After", shown)
