"""Fuzzes each target in a process of its own, one after another, and prints a table. It fails if any found a fault."""

import argparse
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

from tests.fuzz import search
from tests.fuzz.target import NAMES, load

ROW = "{:<10} {:>7} {:>11} {:>7} {:>7} {:>8} {:>7}"


def fuzz(name, seconds, folder):
    """Returns the target's row of the table, and its faults' files."""
    shutil.rmtree(folder / "faults", ignore_errors=True)
    for part in ("inputs", "faults"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    before_s = _children_cpu_s()
    with (folder / "log").open("wb") as log:
        command = [sys.executable, "-m", "tests.fuzz.search", name, str(seconds), str(folder)]
        status = subprocess.run(command, stdout=log, stderr=log, check=False).returncode
    printed = (folder / "log").read_text(errors="replace")
    faults = sorted(file for file in (folder / "faults").iterdir() if file.suffix != ".txt")
    if status:
        faults.append(folder / "log")
    patterns = (r"executed_units: (\d+)", r" cov: (\d+)", r" corp: (\d+)", r"peak_rss_mb: +(\d+)")
    figures = (f"{int(found[-1]):,}" if (found := re.findall(one, printed)) else "?" for one in patterns)
    return ROW.format(name, round(_children_cpu_s() - before_s), *figures, len(faults)), faults


def _children_cpu_s():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main():
    options = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    options.add_argument("targets", nargs="*", metavar="TARGET", help=f"any of {', '.join(NAMES)}; by default, all")
    options.add_argument("--seconds", type=int, default=600, help="for each target")
    options.add_argument("--corpus", type=Path, default=Path(".fuzz"), help="keeps the inputs from run to run")
    options.add_argument("--replay", type=Path, metavar="FILE", help="only check this saved input of one target")
    given = options.parse_args()
    if set(given.targets) - set(NAMES) or given.seconds < 1 or (given.replay and len(given.targets) != 1):
        options.error(f"the targets are {', '.join(NAMES)}; --seconds is at least 1, and --replay takes one target")
    if given.replay:
        search.set_caps()
        parser, body = load(given.targets[0]).split(given.replay.read_bytes())
        print(f"{parser.name} passed {len(body):,} bytes in {search.timed(parser, body):.2f} s")
        return 0
    rows, faults = [ROW.format("Target", "CPU (s)", "Executions", "Edges", "Corpus", "Peak MB", "Faults")], []
    for name in given.targets or NAMES:
        print(f"Fuzzing {name} for {given.seconds} s", flush=True)
        row, found = fuzz(name, given.seconds, given.corpus / name)
        rows.append(row)
        faults += found
    print(*(f"Fault: {file}" for file in faults), *rows, sep="\n")
    return 1 if faults else 0


sys.exit(main())
