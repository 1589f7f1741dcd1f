"""Markdown, as WhatsApp's own formatting."""

import re
from collections import Counter

import pytest
from hypothesis import strategies as st

from tests.channels.contract.whatsapp import shown
from tests.support.properties import for_all
from turnkeeper.channels.whatsapp import render
from turnkeeper.channels.whatsapp.markdown import JOINER
from turnkeeper.core.channel import Button, Chunk, Rejected

AWKWARD = st.lists(st.sampled_from([*"*_~`ab1 \n#>-|[]()😀", "```", "**", "https://a.test/"]), max_size=40).map("".join)


def sent(text, *, markdown=True):
    return [render.body(chunk, repeat=False) for chunk in render.render(text, markdown=markdown)]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("**a** *b* _c_ ~~d~~ `e*f*`", "*a* _b_ _c_ ~d~ `e*f*`"),
        ("***both***", "_*both*_"),
        ("**two\nlines**", "*two*\n*lines*"),
        ("# A **title**\n\nText", "*A title*\n\nText"),
        (
            "[a](https://a.test/x_y_) <https://b.test> ![c](https://c.test)",
            "a (https://a.test/x_y_) https://b.test c (https://c.test)",
        ),
        ("* a\n  * b\n* c\n\n3. d\n4. e", "- a\n    - b\n- c\n\n3. d\n4. e"),
        ("> a\n> **b**", "> a\n> *b*"),
        ("```python\nif a:\n    b(*c, *d)\n```", "```if a:\n    b(*c, *d)```"),
        ("| a | b |\n|---|---|\n| `x | y` | **zz** |", "```a     | b\n------+---\nx | y | zz```"),
        ("snake_case_name, 2 * 3 * 4 and List<int>", "snake_case_name, 2 * 3 * 4 and List<int>"),
        ("[TODO]: buy", "[TODO]: buy"),
    ],
)
def test_markdown_becomes_whatsapps_formatting(markdown, expected):
    assert sent(markdown) == [expected]


@pytest.mark.parametrize(
    ("markdown", "read"),
    [
        (r"\*a\* ~b~ __init__.py", "*a* ~b~ __init__.py"),
        ("Pass *args, and **mind** it", "Pass *args, and mind it"),
        ("``a `b` c``", "a `b` c"),
        ("````\n```\na\n```\n````", "\n```\na\n```\n"),
    ],
)
def test_markers_that_are_text_are_shown(markdown, read):
    (text,) = sent(markdown)
    assert shown(text)[0] == read


@for_all(100, AWKWARD.filter(lambda text: "https" not in text and text.strip()))
def test_plain_text_is_shown_as_it_was_written(text):
    assert [shown(body)[0] for body in sent(text, markdown=False)] == [text.strip("\n")]


@for_all(100, AWKWARD)
def test_no_letter_is_lost_but_those_of_a_blocks_language(text):
    words = re.sub(r"(?:```|~~~) ?[\w#-]+ *\n", "", text)
    assert not Counter(filter(str.isalpha, words)) - Counter("".join(sent(text)))


def test_names_and_addresses_can_be_copied():
    text = "Set WHATSAPP_MEDIA_URL, or see https://a.test/_a_/~b~"
    assert JOINER not in sent(text, markdown=False)[0]


@pytest.mark.parametrize("markdown", [False, True])
def test_every_chunk_fits_with_its_label(markdown):
    chunks = render.render("😀" * 5000 + "\n\n" + "*a " * 3000, markdown=markdown)
    bodies = [render.body(chunk, repeat=True) for chunk in chunks]
    assert max(len(body.encode("utf-16-le")) for body in bodies) <= 2 * 4096
    assert ("".join(bodies).count("😀"), "".join(bodies).count("*")) == (5000, 3000)


def test_a_request_shows_its_command_exactly_and_lists_its_choices():
    command = "rm *a* `ls` ~b~ https://a.test/`id`"
    request = Chunk(command, buttons=(Button("Deny", "/approve 1 1", "reject_once"),))
    assert shown(render.body(request, repeat=False))[0] == f"{command}\n  /approve 1 1  Deny"
    with pytest.raises(Rejected, match="too long"):
        render.body(Chunk("a" * 4097), repeat=False)
