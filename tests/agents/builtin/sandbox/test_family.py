"""Which processes a warden takes for its command's."""

import os
import sys

import pytest

from turnkeeper.agents.builtin.sandbox.warden import family
from turnkeeper.agents.builtin.sandbox.warden.family import Family, Member

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it is about /proc")

US = os.getpid()
FIRST, OTHERS, CHILD, GRANDCHILD, GONE = range(US + 1, US + 6)


def test_other_processes_are_read_once_and_no_member_is_taken_for_one(monkeypatch):
    parents, inodes, read = {FIRST: 0, US: FIRST}, {}, []

    def member(pid):
        read.append(pid)
        return Member(parents[pid], 1, 0)

    monkeypatch.setattr(family.linux, "set_option", lambda *_: None)
    monkeypatch.setattr(family, "_listing", lambda: {(pid, inodes.get(pid, 1)) for pid in parents})
    monkeypatch.setattr(family, "_member", member)
    ours = Family()
    parents |= {OTHERS: FIRST, CHILD: US, GRANDCHILD: GONE}  # whose parent ended while the list was being read
    assert set(ours.members()) == {CHILD}
    parents[GRANDCHILD] = US
    assert (set(ours.members()), read.count(OTHERS)) == ({CHILD, GRANDCHILD}, 1)
    parents[OTHERS], inodes[OTHERS] = CHILD, 2  # its id is used again
    assert set(ours.members()) == {CHILD, GRANDCHILD, OTHERS}
