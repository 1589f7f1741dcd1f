import pytest

from turnkeeper.core.sign_in import REMOVED, returned_address, without_addresses
from turnkeeper.core.text import Mask

PATH = f"/mcp-sign-in/{'0f' * 16}"
QUERY = "?code=4%2F0A-b_c.d&state=s-1"


@pytest.mark.parametrize(
    "pasted",
    [
        f"http://127.0.0.1:8470{PATH}{QUERY}",
        f"127.0.0.1:8470{PATH}{QUERY}",
        f'"https://chat.example.org{PATH}{QUERY}"',
        f"[127.0.0.1{PATH}?code=4…](http://127.0.0.1{PATH}{QUERY})",
    ],
)
def test_a_pasted_address_is_found_and_removed(pasted):
    assert returned_address(f"Done:\n{pasted} thanks") == PATH + QUERY
    assert without_addresses(f"Done:\n{pasted} thanks") == f"Done:\n{REMOVED} thanks"


def test_the_link_is_removed_and_other_addresses_stay():
    link = f"https://id.example/authorize?redirect_uri=http%3A%2F%2F127.0.0.1{PATH.replace('/', '%2F')}&state=s"
    assert (returned_address(link), without_addresses(link)) == ("", REMOVED)
    other = f"http://localhost/oauth/callback{QUERY} and /mcp-sign-in/NAME"
    assert (returned_address(other), without_addresses(other)) == ("", other)


def test_the_mask_keeps_a_sign_ins_latest_tokens_and_what_they_share():
    mask = Mask(["a-key-of-ours-1"])
    for number in range(100, 200):
        mask.renew("tracker", [f"access-{number}", "refresh-0"])
    assert mask("access-100 access-198 access-199 refresh-0 a-key-of-ours-1") == "access-100" + " [secret]" * 4
