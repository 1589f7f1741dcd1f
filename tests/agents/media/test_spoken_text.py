import pytest

from turnkeeper.agents.media.spoken_text import CODE, words


@pytest.mark.parametrize(
    ("markdown", "said"),
    [
        ("# Plan\n\n- **Buy** _milk_\n- ~~Tea~~\n\n---\n> Soon", "Plan.\nBuy milk.\nTea.\nSoon."),
        ("2. Stir\n3. Serve", "2. Stir.\n3. Serve."),
        ("See [the guide](https://a.test/x?y=1) or https://www.b.test/p_q?r=2.", "See the guide or b.test."),
        ("At <https://me:pw@c.test/a>, ![a cat](https://d.test/c.png)", "At c.test, a cat."),
        ("请看https://e.test/a，然后回来。", "请看e.test，然后回来。"),  # noqa: RUF001
        ("Run `ls -la ~/my_files`:\n```sh\nrm -rf $X\n```", f"Run ls la my files:\n{CODE}"),
        ("| Day | High |\n|---|---|\n| Mon | -3 °C |", "Day, High.\nMon, -3 °C."),
        ("It is $5 & 10% off, so 2 < 3.", "It is $5 & 10% off, so 2 < 3."),
        ("👍\n\n***", ""),
    ],
)
def test_marks_code_and_addresses_are_not_read_out(markdown, said):
    assert words(markdown) == (said, True)


@pytest.mark.parametrize(("unit", "ending"), [("One more sentence. ", "sentence."), ("很好。", "好。"), ("x", "x")])
def test_a_long_answer_is_cut_at_a_sentence_if_it_has_any(unit, ending):
    text, is_whole = words(unit * 5000)
    assert (2048 <= len(text) <= 4096, text.endswith(ending), is_whole) == (True, True, False)


def test_an_answer_that_is_mostly_marks_is_not_taken_for_whole():
    text, is_whole = words("Hello.\n\n" + "-" * 60_000 + "\n\nThe end.")
    assert (text, is_whole) == ("Hello.", False)
