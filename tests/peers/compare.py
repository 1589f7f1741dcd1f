"""Plays the scenarios on each gateway, and reports the verdicts."""

import asyncio
import sys
from pathlib import Path

from tests.peers.gateways import Gateway
from tests.peers.markdown import heading, table
from tests.peers.scenarios import SCENARIOS, SUITES
from tests.peers.trial import Result, Verdict, run_trial

Results = dict[tuple[str, Gateway], Result]  # by the scenario's name and the gateway


async def play_all(gateways: list[Gateway], names: list[str], folder: Path, at_once: int) -> Results:
    """Plays each scenario that has no final verdict in the folder. Those that get none are tried once more, alone."""
    results: Results = {}
    slots = asyncio.Semaphore(at_once)

    async def play(name: str, gateway: Gateway) -> None:
        place = folder / gateway.name / name
        result = Result.load(place)
        if why := SCENARIOS[name].why_not_for(gateway):
            result = Result(Verdict.DOES_NOT_APPLY, why)
        elif result is None or not result.is_final:
            async with slots:
                result = await run_trial(gateway, name, place)
            print(f"{gateway.name} {name}: {result.verdict}", file=sys.stderr)
        results[name, gateway] = result

    await asyncio.gather(*(play(name, gateway) for name in names for gateway in gateways))
    for name, gateway in [key for key, result in results.items() if not result.is_final]:
        await play(name, gateway)
    return results


def report(gateways: list[Gateway], results: Results) -> str:
    """Returns a table for each suite, with the reason for each verdict other than a pass below it."""
    played = {name for name, _ in results}
    parts = []
    for suite in SUITES:
        names = [name for name in suite.scenarios if name in played]
        if not names:
            continue
        rows = [[f"`{name}`", *(results[name, gateway].verdict for gateway in gateways)] for name in names]
        rows.append(["Passed, of those judged", *(score([results[name, each] for name in names]) for each in gateways)])
        parts.append(table([suite.title, *map(heading, gateways)], rows))
        reasons = [
            f"- `{name}`, {gateway.title}, {result.verdict}: {result.reason}"
            for name in names
            for gateway in gateways
            if (result := results[name, gateway]).verdict != Verdict.PASSED
        ]
        if reasons:
            parts.append("\n".join(reasons))
    return "\n\n".join(parts)


def score(results: list[Result]) -> str:
    verdicts = [result.verdict for result in results]
    passed = verdicts.count(Verdict.PASSED)
    return f"{passed} of {passed + verdicts.count(Verdict.FAILED)}"


def succeeded(results: Results) -> bool:
    """Whether Turnkeeper passed everything, and every peer was judged. A peer's failure is not an error."""
    return all(
        result.verdict == Verdict.PASSED if gateway.ours else result.is_final
        for (_, gateway), result in results.items()
    )
