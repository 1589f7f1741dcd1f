"""What rendering costs, and what it makes, stays in proportion to the text."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from turnkeeper.channels.discord import render as discord
from turnkeeper.channels.matrix import render as matrix
from turnkeeper.channels.slack import render as slack
from turnkeeper.channels.telegram import render as telegram
from turnkeeper.channels.whatsapp import render as whatsapp

CALLS_PER_CHAR = 300  # of Python functions, which stand for time

LINK = "(https://a.test/" + "x" * 900 + ")"
COSTLY = {
    "rows that lack their cells": ("|a" * 200 + "|\n" + "|-" * 200 + "|\n" + "b\n" * 300 + "\n") * 2,
    "the same in a quotation": "> " + "|a" * 200 + "|\n> " + "|-" * 200 + "|\n" + "> b\n" * 300,
    "one wide cell above many rows": "|" + "a" * 1500 + "|b|\n|-|-|\n" + "c|d\n" * 400,
    "lists in lists": "- " * 700 + "a\n" + "- b\n" * 200,
    "many lines in a deep quotation": ">" * 18 + "a\n" + "b\n" * 1000,
    "emphasis in emphasis": "*a " * 400 + "b" + " c*" * 400,
    "pictures in pictures": "![" * 150 + "a" + "](https://a.test/)" * 150,
    "a link with many styles": "[" + "*a* " * 400 + "]" + LINK,
    "open brackets": "![" * 1000,
    "many short headings": "# a\n" * 1500,
    "many short lines": "a\n" * 2000,
}

on_each_platform = pytest.mark.parametrize(
    "platform", [telegram, discord, slack, matrix, whatsapp], ids=["telegram", "discord", "slack", "matrix", "whatsapp"]
)


def counting_calls(function, *arguments, **more):
    """Runs the function, and fails as soon as it has made too many calls for its first argument's length."""
    left = CALLS_PER_CHAR * len(arguments[0])

    def count(*_):
        nonlocal left
        if (left := left - 1) < 0:
            pytest.fail("the work is out of proportion to the text")

    before = sys.gettrace()
    sys.settrace(count)
    try:
        return function(*arguments, **more)
    finally:
        sys.settrace(before)


@pytest.mark.slow
@on_each_platform
@pytest.mark.parametrize("kind", COSTLY)
def test_costly_markdown_takes_little_work_and_few_posts_and_loses_nothing(platform, kind):
    text = COSTLY[kind]
    chunks = counting_calls(platform.render, text, markdown=True)
    assert len(chunks) <= 10 + 4 * len(platform.render(text, markdown=False))
    shown = "".join(chunk.text + str(chunk.markup) for chunk in chunks)
    assert not Counter(filter(str.isalpha, text)) - Counter(shown)


def test_telegram_leaves_a_long_run_of_empty_blocks_plain():
    text = "**a**\n" + "```\n" * 400
    assert [chunk.text for chunk in telegram.render(text, markdown=True)] == [text]


@on_each_platform
def test_a_long_report_is_still_formatted(platform):
    rows = "".join(f"| {n} | | {'a long remark ' * 6 * (n == 7)} | x |\n" for n in range(100))
    text = f"# Title\n\n| No | A | B | C |\n|---|---|---|---|\n{rows}\n" + "- **Item**: some words on it\n" * 100
    chunks = platform.render(text, markdown=True)
    shown = "".join(chunk.markup[0]["html"] if platform is matrix else chunk.text for chunk in chunks)
    assert "```\n| No |" in chunks[0].text if platform is discord else "**" not in shown


@on_each_platform
def test_threads_that_render_at_once_do_not_share_their_allowance(platform):
    texts = ["Some **bold** and [a link](https://a.test/é).\n\n" * 30, COSTLY["rows that lack their cells"]] * 3
    with ThreadPoolExecutor(6) as threads:
        together = list(threads.map(lambda text: platform.render(text, markdown=True), texts))
    assert together == [platform.render(text, markdown=True) for text in texts[:2]] * 3
