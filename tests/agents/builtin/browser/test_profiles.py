import pytest

from tests.support import tools
from turnkeeper.agents.builtin.browser import profiles
from turnkeeper.agents.builtin.browser.profiles import Owner
from turnkeeper.ops.backup.archive import OF_HOME

CHAT, JOB = Owner(1, 2, 2), Owner(1, 2, 3)


def test_a_job_or_a_second_process_gets_a_copy_of_the_profile(folder, tmp_path):
    with profiles.profile(folder, CHAT, tmp_path / "unused") as own:
        (own / "Cookies").write_text("signed in")
        (own / "SingletonLock").symlink_to("another-machine-1")
        for number, owner in enumerate((JOB, CHAT)):
            with profiles.profile(folder, owner, tmp_path / str(number)) as copy:
                assert (copy, [file.name for file in copy.iterdir()]) == (tmp_path / str(number), ["Cookies"])
    with profiles.profile(folder, CHAT, tmp_path / "unused") as again:
        assert list(again.iterdir()) == [own / "Cookies"]


def test_each_person_chat_and_agent_has_a_profile(folder, tmp_path):
    for owner in (CHAT, Owner(7, 2, 2), Owner(1, 7, 7), Owner(1, 2, 2, "work")):
        with profiles.profile(folder, owner, tmp_path / "unused") as own:
            assert list(own.iterdir()) == []
            (own / "Cookies").touch()


def test_a_profile_is_hidden_from_the_agent_and_is_backed_up(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_FOLDERS", str(tmp_path))
    with profiles.scratch(folder) as scratch, profiles.profile(folder, CHAT, scratch) as own:
        for place in (scratch, own):
            with pytest.raises(PermissionError, match="is the gateway's own"):
                tools.kit().workspace.locate(str(place))
    assert own.relative_to(folder).parts[0] in OF_HOME


def test_what_a_crash_left_is_removed_and_what_is_in_use_stays(folder):
    with profiles.scratch(folder) as used:
        (left := used.with_name("left")).mkdir()
        for place in (used, left):
            (place / "settings.json").touch()
        with profiles.scratch(folder):
            assert (used.exists(), left.exists()) == (True, False)
