"""What the page makes of an answer's formulas, addresses and tables."""

import re
from html import unescape

import pytest

from turnkeeper.server.markdown import html


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        (r"$x^2$, \(a_1 * b_2\) and $2x$.", ["x^2", "a_1 * b_2", "2x"]),
        ("So:\n$$\na\n=\nb\n- c\n$$\nwhich", ["a\n=\nb\n- c"]),
        ("> \\[\n> a\n> \\]\n\n\\[ b = c \\] $$d$$", ["a", "b = c", "d"]),
        ("|a|b|\n|-|-|\n|$P(A|B)$|c|", ["P(A|B)"]),
        ("It costs $5, or $n$ cents", ["n"]),
        ("$50% + x$", [r"50\% + x"]),
    ],
)
def test_formulas_become_mathml(text, formulas):
    assert re.findall(r"<annotation[^>]*>(.*?)</annotation>", html(text), re.DOTALL) == formulas


@pytest.mark.parametrize(
    "text",
    [
        "$5 and $10",
        "$5-$10, or 5$ and 6$, or US$5/US$6",
        "$HOME/$USER and $PATH:${HOME}",
        "From $ to $$$",
        r"$\nosuchcommand{a_1}$",
        r"$\def\a#1{\a{#1#1}}\a x$",
        r"$\begin{aligned}" + "&" * 500 + r"\end{aligned}$",
        "setup.py, README.md and git@a.test",
    ],
)
def test_what_is_no_formula_and_no_address_stays_as_written(text):
    assert unescape(re.sub(r"</?(p|span)\b[^>]*>", "", html(text))).strip() == text


@pytest.mark.parametrize("part", ["(", "[a", r"\langle ", r"(\hat)", r"(\frac a)", "({)}"])
def test_a_formula_with_many_unclosed_brackets_is_converted(part):
    # A converter that tries each way to pair the brackets would never end.
    assert "<math" in html(f"$${part * 60}$$")


def test_a_formula_gives_only_inert_html():
    page = html(r"$\color{red}\text{</math><img src=x>}\eqref{a}$ $\begin{aligned}a&=b\end{aligned}$")
    assert not re.search(r"<img| style=|href=| id=", page)
    assert '<mtd class="right tight-right">' in page


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("See https://a.test/x_y_z.", "https://a.test/x_y_z"),
        ("(www.a.test/b_(c))", "https://www.a.test/b_(c)"),
        ("**http://localhost:8000/a**", "http://localhost:8000/a"),
        ("见https://a.test/x\uff0c然后", "https://a.test/x"),
    ],
)
def test_a_bare_address_is_a_link(text, address):
    assert re.findall(r'href="([^"]*)"', html(text)) == [address]


def test_br_breaks_a_line_but_not_in_code():
    assert html("a<br>b<BR />c `<br>`") == "<p>a<br>\nb<br>\nc <code>&lt;br&gt;</code></p>\n"
