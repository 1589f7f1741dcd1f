"""What the copies for /undo add to a change."""

import os
import time
from statistics import median

import pytest

from tests.support.undo import Desk

pytestmark = pytest.mark.bench


async def cpu_ms(work):
    began = time.process_time()
    await work
    return (time.process_time() - began) * 1000


@pytest.mark.parametrize("files", [2000, 20_000])
async def test_the_cost_of_copies(files):
    desk = Desk()
    for number in range(files):
        (folder := desk.root / str(number // 10)).mkdir(exist_ok=True)
        (folder / str(number)).write_bytes(os.urandom(10_000))
    first = await cpu_ms(desk.run("true"))
    later = median([await cpu_ms(desk.run(f"echo {number} > 0/0")) for number in range(5)])
    write = median([await cpu_ms(desk.write("0/1", str(number))) for number in range(5)])
    undo = await cpu_ms(desk.undo())
    assert (desk.root / "0/1").read_text() == "3"
    print(
        f"\n{files:,} files: first command {first:.0f} ms, later {later:.0f} ms, write_file {write:.0f} ms, "
        f"/undo of one file {undo:.0f} ms, copies {desk.copies.file.stat().st_size >> 20} MB"
    )
