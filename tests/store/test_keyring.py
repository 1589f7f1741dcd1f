import pytest

from turnkeeper.store.queries import keyring


@pytest.mark.both_databases
async def test_a_value_changes_only_from_what_was_expected_and_expires(world):
    await world.start()

    def swap(expected, value, now, ttl_s=None):
        return world.store.submit(lambda tx: keyring.swap(tx, "key", expected, value, ttl_s, now))

    assert [await swap(None, "a", 0), await swap(None, "b", 0), await swap("b", None, 0)] == [True, False, False]
    assert await swap("a", "b", 0, ttl_s=10)
    assert await world.store.submit(lambda tx: keyring.prune(tx, 9)) == {"key": "b"}
    assert [await swap("b", "c", 10), await swap(None, "c", 10, ttl_s=10)] == [False, True]
    assert await world.store.submit(lambda tx: keyring.prune(tx, 20)) == {}
    assert await world.store.submit(lambda tx: keyring.take(tx, "key", 0)) is None
