"""The bound of the log that `serve` keeps."""

import logging
from contextlib import closing

from tests.limits.table import bound
from turnkeeper.app import log_file


@bound("The log file of `serve`")
def test_a_long_log(folder, trial):
    with closing(log_file._File()) as file:
        for _ in range(trial.n // 10_000):
            file.handle(logging.makeLogRecord({"msg": "x" * 9999}))
    sizes = [path.stat().st_size for path in folder.glob("serve.log*")]
    assert (len(sizes), max(sizes) <= trial.limit) == (1 + trial.over, True)
