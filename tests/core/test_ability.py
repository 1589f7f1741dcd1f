from types import SimpleNamespace

import pytest

from turnkeeper.core.channel_abilities import HasHistory, HasWebhook, ReadsThreads, SupportsTyping, TakesEachKeyOnce


def test_an_ability_needs_every_member_and_those_that_it_inherits():
    assert isinstance(SimpleNamespace(earlier=print), ReadsThreads)
    assert not isinstance(SimpleNamespace(places=print, missed=print), HasHistory)
    assert isinstance(SimpleNamespace(earlier=print, places=print, missed=print), HasHistory)


def test_objects_of_one_class_may_differ():
    assert isinstance(SimpleNamespace(hook=print, hook_url="https://example.org/hook"), HasWebhook)
    assert not isinstance(SimpleNamespace(hook=print), HasWebhook)


@pytest.mark.parametrize(("value", "has_it"), [(True, True), (False, False), (None, False)])
def test_a_member_that_is_switched_off_counts_as_missing(value, has_it):
    assert isinstance(SimpleNamespace(takes_each_key_once=value), TakesEachKeyOnce) is has_it


def test_a_class_that_inherits_from_an_ability_is_an_ordinary_class():
    class Typist(SupportsTyping):
        async def typing(self, address):
            pass

    assert isinstance(Typist(), SupportsTyping)
    assert isinstance(Typist(), Typist)
    assert not isinstance(SimpleNamespace(typing=print), Typist)
