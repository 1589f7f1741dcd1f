import gc
import sys

from turnkeeper.plumbing import collector


def test_full_collections_are_rare_only_while_very_many_objects_are_held(monkeypatch):
    before, callbacks = gc.get_threshold(), list(gc.callbacks)
    collector.spare_crowds()
    try:
        thresholds = []
        for blocks in (10_000_000, 400_000):
            monkeypatch.setattr(sys, "getallocatedblocks", lambda blocks=blocks: blocks)
            gc.collect(1)
            thresholds.append(gc.get_threshold())
    finally:
        gc.callbacks[:] = callbacks
        gc.set_threshold(*before)
    assert thresholds == [(*before[:2], 200), (*before[:2], 10)]
