"""Markdown for Telegram."""

import random
import re

import pytest

from tests.support.telegram import units
from turnkeeper.channels.telegram.channel import REPEAT_LABEL
from turnkeeper.channels.telegram.render import render


def spans(chunk, kind):
    data = chunk.text.encode("utf-16-le")
    found = (entity for entity in chunk.markup if entity["type"] == kind)
    return [data[2 * e["offset"] : 2 * (e["offset"] + e["length"])].decode("utf-16-le") for e in found]


def chunks(markdown):
    found = render(markdown, markdown=True)
    for chunk in found:
        assert chunk.text.strip()
        assert units(chunk.text + REPEAT_LABEL) <= 4096
        assert len(chunk.markup) <= 100
        assert all(e["length"] > 0 and 0 <= e["offset"] <= units(chunk.text) - e["length"] for e in chunk.markup)
    return found


@pytest.mark.parametrize(
    "text",
    [
        "Use List<int> or Map<K, V>, not <T>.",
        "<div>\nA block\n</div>",
        "<!-- a comment --> and <script>alert(1)</script>",
        "if a || b || c",
        "From $5 to $10, or $HOME/$USER",
        "2 * 3 * 4 and snake_case_name",
        "a < b & c > d",
        "2*3*4 in __init__.py",
        "Notes\n\n[TODO]: buy\n[2]: https://example.org",
    ],
)
def test_text_stays_text(text):
    (chunk,) = chunks(text)
    assert chunk.text == text


def test_formatting_becomes_entities():
    (chunk,) = chunks("🙂 **bold** `a<b>` [link](https://example.org/a) <https://example.org/b>\n\n```py\nx<y\n```")
    assert spans(chunk, "bold") == ["bold"]
    assert spans(chunk, "code") == ["a<b>"]
    assert spans(chunk, "text_link") == ["link", "https://example.org/b"]
    assert spans(chunk, "pre") == ["x<y"]


@pytest.mark.parametrize("target", ["notes/a.md", "tg://user?id=1", "#top", "http://localhost:8000"])
def test_a_link_that_telegram_would_refuse_or_act_on_is_text(target):
    (chunk,) = chunks(f"See [this]({target}).")
    assert (chunk.text, chunk.markup) == (f"See [this]({target}).", ())


def test_a_link_in_a_table_keeps_its_target():
    (chunk,) = chunks("| Name | Price |\n|---|---|\n| [a](https://example.org/a) | \\$5 |")
    assert spans(chunk, "pre")[0].endswith("[a](https://example.org/a) | $5   ")


def test_a_code_block_across_the_limit_is_still_code_and_whole():
    code = "\n".join([*(f"    print({n} < 3)  # 🙂" for n in range(400)), "x" * 9000, "end()"])
    found = chunks(f"Before.\n\n```python\n{code}\n```\n\nAfter.")
    assert "".join(span for chunk in found for span in spans(chunk, "pre")) == code
    assert all(entity["language"] == "python" for chunk in found for entity in chunk.markup)
    assert found[-1].text.endswith("After.")


def test_many_entities_are_spread_so_that_none_is_ignored():
    found = chunks(" ".join(f"**{n}**" for n in range(500)))
    assert [span for chunk in found for span in spans(chunk, "bold")] == [str(n) for n in range(500)]


def test_markdown_that_renders_to_nothing_is_sent_as_it_is():
    assert [chunk.text for chunk in chunks("```\n```")] == ["```\n```"]


@pytest.mark.parametrize("seed", range(25))
def test_no_word_is_lost_or_split(seed):
    rng = random.Random(seed)
    words = [f"w{number}w" for number in range(rng.randrange(1, 3000))]
    noise = [" ", " ", " ", " ", "\n", "\n\n", " **", "** ", " `", " 🙂 ", "\n> ", "\n- ", " <", "> ", "\n```\n", " $"]
    found = chunks("".join(word + rng.choice(noise) for word in words))
    assert [word for chunk in found for word in re.findall(r"w\d+w", chunk.text)] == words
