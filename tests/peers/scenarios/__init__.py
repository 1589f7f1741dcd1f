"""The two suites of scenarios. Both were written for Turnkeeper's promises."""

from tests.peers.scenarios import oddities, promises

SUITES = (promises.suite, oddities.suite)
SCENARIOS = {name: scenario for suite in SUITES for name, scenario in suite.scenarios.items()}
