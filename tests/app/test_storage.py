"""Whether a gateway is running is told by its lock."""

import pytest

from turnkeeper.app import storage
from turnkeeper.config import home

pytestmark = pytest.mark.sqlite


def test_it_is_serving_only_while_the_lock_is_held():
    with storage.open_store() as store:
        assert not storage.is_serving(store)
        with home.lock("serve", "Taken."):
            assert storage.is_serving(store)
        assert not storage.is_serving(store)


def test_a_lock_that_cannot_be_opened_is_no_sign_of_a_gateway():
    (home.prepare() / "serve.lock").mkdir()
    with storage.open_store() as store:
        assert not storage.is_serving(store)
