"""Any text, on each platform: it fits, all of it is there in order, and none of it acts."""

import re

import pytest
from hypothesis import example

from tests.fuzz import markup
from tests.fuzz.markup import ACTIVE, BLOCKS, LINKS, MARKS, ONCE_LOST, TABLES, WORD, Page
from tests.support.properties import ODD, for_all, texts
from turnkeeper.agents.media import spoken_text
from turnkeeper.channels import terminal
from turnkeeper.channels.discord import render as discord
from turnkeeper.channels.slack import render as slack
from turnkeeper.channels.telegram import render as telegram
from turnkeeper.channels.whatsapp import render as whatsapp
from turnkeeper.core.text import Mask
from turnkeeper.server.markdown import html

HUGE = ["x" * 4100, "🙂" * 2050, "\\" * 1951, "**¤** " * 95, ">" * 120, "\n" + "- " * 60, "[" * 120, "*" * 120]
PIECES = [*[WORD] * 30, *[" "] * 10, *["\n", "\n\n"] * 4, *MARKS, *BLOCKS, *TABLES, *LINKS, *ACTIVE, *ODD, *HUGE]
TEXTS = texts(PIECES, 40)


def for_any_text(test):
    for text in ONCE_LOST:
        test = example(text=text)(test)
    return for_all(100, TEXTS)(test)


@pytest.mark.parametrize("check", [markup.on_telegram, markup.on_discord, markup.on_slack, markup.on_the_page])
@for_any_text
def test_any_text(check, text):
    check(Mask()(text).encode())  # as the engine hands it over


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


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ("```print(7)\nprint(8)\n```", "print(7)"),
        ("```total=7\nprint(8)```", "total=7"),
        ("```export KEY=7\nrun\n```", "export KEY=7"),
        ('```{"key":7,\n"next":8}\n```', '"key":7'),
        ("```python:main.py\nrun\n```", "main.py"),
        ("```whoami\n```", "whoami"),
        ("> ~~~whoami\n> ~~~", "whoami"),
        ("* ```whoami", "whoami"),
    ],
)
def test_code_on_the_line_of_a_fence_is_not_taken_for_its_language(block, words):
    text = f"Run:\n\n{block}"
    posts = ("".join(chunk.text for chunk in to.render(text, markdown=True)) for to in (discord, whatsapp))
    for shown in (*on_each_platform(text), *posts):
        assert words in shown.replace("\\", "")


@pytest.mark.parametrize(
    "block",
    ["```c++\nx\n```", "``` c# \r\nx\r\n```", "~~~js {1,3}\nx\n~~~", "```{r}\nx\n```", "````md\n```\nx\n```\n````"],
)
def test_a_language_is_not_taken_for_lost_words(block):
    for shown in on_each_platform(block):
        assert block.splitlines()[0] not in shown


def test_the_terminal_shows_a_table_that_is_too_wide_as_written():
    console = terminal._console()
    with console.capture() as printed:
        console.print(terminal._markdown(f"**Bold**\n\n| a | b |\n|---|---|\n| {'x' * 500} | last |"))
    assert (printed.get().count("x"), "last" in printed.get(), "**" in printed.get()) == (500, True, False)


@pytest.mark.parametrize("code", ["int a" + "\n" * 200 + ";", "int " + "a" * 1000])
def test_code_that_is_slow_to_colour_is_shown_whole_and_plain(code):
    assert "<span" in html(f"```c\n{code[:100]}\n```")
    assert html(f"```c\n{code}\n```") == f'<pre><code class="language-c">{code}\n</code></pre>\n'


def test_the_terminal_takes_a_line_separator_for_a_line_break():
    assert terminal._markdown("# a\u2028# b\u2029# c").parsed == terminal._markdown("# a\n# b\n# c").parsed


def test_the_terminal_leaves_thousands_of_blocks_plain():
    text = "# a\n" * (terminal.FORMATTED_BLOCKS + 1)
    assert terminal._markdown(text) == text
