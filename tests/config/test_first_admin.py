"""Where no admins are set, the first allowed id is the only admin, except by mail."""

import pytest

from tests.support.telegram import ME, OTHER
from turnkeeper.app import platforms, settings

IDS = {
    "telegram": ("22", "11"),
    "discord": ("22", "11"),
    "slack": ("U222", "U111"),
    "matrix": ("@b:example.org", "@a:example.org"),
    "mail": ("b@example.org", "a@example.org"),
    "whatsapp": ("22", "11"),
}


@pytest.mark.parametrize("name", platforms.NAMES)
def test_on_each_platform_but_mail_the_first_id_is_the_admin(monkeypatch, name):
    first, second = IDS[name]
    monkeypatch.setenv(f"{name.upper()}_ALLOWED_USERS", f"{first},{second},{first}")
    role = "guest" if name == "mail" else "admin"
    assert platforms.roles(settings.load()) == {(name, first): role, (name, second): "guest"}


async def test_the_second_id_has_only_a_guests_rights(world):
    await world.start(TELEGRAM_ADMINS="")
    assert "from now on" not in await world.command("/model other", OTHER)
    assert "from now on" in await world.command("/model other", ME)


@pytest.mark.xdist_group("forks")
async def test_the_log_and_set_up_say_who_the_admin_is(process):
    said = f"The admin on telegram is {ME}, the first id in TELEGRAM_ALLOWED_USERS. Everyone else there is a guest."
    await process.serve(TELEGRAM_ADMINS="")
    assert said in process.log.read_text()
    assert said in (await process.run("setup", stdin="\n\n", TELEGRAM_ADMINS=""))[1]
