import pytest

from turnkeeper.agents.builtin.browser import reading


@pytest.mark.parametrize(
    ("value", "text", "masked"),
    [
        ("hunter2", '- cell "Key hunter2": hunter2', '- cell "Key [password]": [password]'),
        ('a: "b"  c', r'- textbox [ref=e1]: "a: \"b\" c"', '- textbox [ref=e1]: "[password]"'),
        ("p@ss wörd~", "Address: /?p=p%40ss+w%C3%B6rd%7E", "Address: /?p=[password]"),
        ("e1", "- textbox [ref=e1]: e1", "- textbox [ref=e1]: [password]"),
        (" ", "- text: a b", "- text: a b"),
    ],
)
def test_a_password_is_masked_however_it_is_spelt(value, text, masked):
    passwords = reading.Passwords()
    passwords.add([value])
    assert passwords.mask(text) == masked


def test_links_are_made_whole_and_a_broken_one_stays():
    snapshot = '- link "A" [active] [ref=e2]:\n  - /url: "#top"\n  - /url: ../b\n  - /url: http://['
    url = "https://a.test/x/y"
    page = reading.described({"url": url, "base": url, "title": "T", "tabs": [url], "snapshot": snapshot})
    assert page.endswith(f"/url: {url}#top\n  - /url: https://a.test/b\n  - /url: http://[")
    assert reading.label(page, "e2") == 'link "A"'
