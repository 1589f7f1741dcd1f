"""Runs the benchmark's rounds on each gateway, and reports the medians beside their targets."""

import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.peers.gateways import Gateway
from tests.peers.markdown import heading, table
from tests.peers.measure import CROWD
from tests.peers.trial import BENCHMARK, Result, Verdict, run_trial

Rounds = dict[Gateway, list[Result]]


@dataclass(frozen=True)
class Figure:
    key: str  # in what `measure` returns
    title: str
    unit: str
    targets: dict[str, float]  # for each of our paths, the greatest ratio to the best peer


FIGURES = (
    Figure("delay_median_ms", "Added delay, median", "ms", {"by-address": 0.06, "by-name": 0.1}),
    Figure("delay_p95_ms", "Added delay, 95th percentile", "ms", {"by-address": 0.08, "by-name": 0.12}),
    Figure("cpu_ms", "CPU per turn", "ms", {"by-address": 0.18, "by-name": 0.33}),
    Figure("start_s", "Start to first answer", "s", {"by-address": 0.4, "by-name": 0.9}),
    Figure("memory_mb", "Memory", "MB", {"by-address": 0.5, "by-name": 0.85}),
    Figure("first_request_kb", "First request to the model", "KB", {"by-address": 0.3, "by-name": 0.3}),
    Figure("crowd_s", f"{CROWD} chats at once", "s", {"by-address": 1.0, "by-name": 1.0}),
)


async def run_rounds(gateways: list[Gateway], count: int, folder: Path) -> Rounds:
    """Measures one gateway at a time. They take turns, so that a slow spell of the machine meets them all."""
    rounds: Rounds = {gateway: [] for gateway in gateways}
    for number in range(1, count + 1):
        for gateway in gateways:
            result = await run_trial(gateway, BENCHMARK, folder / gateway.name / f"round-{number}")
            rounds[gateway].append(result)
            figures = ", ".join(f"{key} {three_digits(value)}" for key, value in result.figures.items())
            print(f"Round {number} of {count}, {gateway.name}: {figures or result.reason}", file=sys.stderr)
    return rounds


def three_digits(value: float) -> str:
    """Writes a number with three significant digits, or all of its whole part if that is longer."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def trouble(result: Result) -> str:
    """Says what went wrong in a round, if anything."""
    if result.verdict != Verdict.PASSED:
        return f"no figures, {result.verdict}: {result.reason}"
    if (answered := result.figures["crowd_answered"]) < CROWD:
        return f"only {answered:.0f} of the {CROWD} chats were answered once, so that time does not count"
    return ""


def median(figure: Figure, results: list[Result]) -> float | None:
    """Returns the median of the rounds that gave this figure, or None if none did."""
    counted = [result for result in results if result.figures]
    if figure.key == "crowd_s":
        counted = [result for result in counted if not trouble(result)]
    return statistics.median(result.figures[figure.key] for result in counted) if counted else None


def ratio_cell(ours: float | None, best: float | None, target: float) -> str:
    if ours is None or not best:
        return "none"
    ratio = ours / best
    return f"{ratio:.3f} ({target})" + (" **missed**" if ratio > target else "")


def report(rounds: Rounds) -> str:
    """Returns the table of medians and ratios, and below it what went wrong in any round."""
    peers = [gateway for gateway in rounds if not gateway.ours]
    compared = [gateway for gateway in rounds if gateway.ours] if peers else []
    rows = []
    for figure in FIGURES:
        medians = {gateway: median(figure, results) for gateway, results in rounds.items()}
        best = min((value for peer in peers if (value := medians[peer]) is not None), default=None)
        values = ["none" if value is None else f"{three_digits(value)} {figure.unit}" for value in medians.values()]
        ratios = [ratio_cell(medians[gateway], best, figure.targets[gateway.name]) for gateway in compared]
        rows.append([figure.title, *values, *ratios])
    ratio_heads = [f"Ratio {gateway.name.replace('-', ' ')} (target)" for gateway in compared]
    troubles = [
        f"- {gateway.title}, round {number}: {trouble(result)}"
        for gateway, results in rounds.items()
        for number, result in enumerate(results, 1)
        if trouble(result)
    ]
    return "\n".join([table(["", *map(heading, rounds), *ratio_heads], rows), "", *troubles]).rstrip()


def succeeded(rounds: Rounds) -> bool:
    """Whether Turnkeeper answered everything, and every peer was judged. A missed target is not an error."""
    return all(
        not trouble(result) if gateway.ours else result.is_final
        for gateway, results in rounds.items()
        for result in results
    )
