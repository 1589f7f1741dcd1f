"""The command behind `make bench-peers` and `make compare`. Progress goes to stderr, and the tables to stdout."""

import argparse
import asyncio
import signal
import sys
import tempfile
from pathlib import Path

from tests.peers import bench, compare
from tests.peers.gateways import GATEWAYS
from tests.peers.install import CannotInstall, install
from tests.peers.scenarios import SCENARIOS
from tests.peers.trial import check_namespaces


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--gateways", nargs="+", choices=GATEWAYS, default=list(GATEWAYS))
    common.add_argument("--results", type=Path, help="the folder for results and logs; by default a new one")
    parser = argparse.ArgumentParser(prog="python -m tests.peers")
    commands = parser.add_subparsers(dest="command", required=True)
    benching = commands.add_parser("bench", parents=[common], help="measure what each gateway costs")
    benching.add_argument("--rounds", type=positive, default=3)
    comparing = commands.add_parser("compare", parents=[common], help="play the scenarios on each gateway")
    comparing.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), metavar="NAME")
    comparing.add_argument("--at-once", type=positive, default=3, help="how many scenarios run side by side")
    return parser.parse_args()


def main() -> bool:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the trials end with us
    check_namespaces()
    gateways = [gateway for name, gateway in GATEWAYS.items() if name in arguments.gateways]
    for gateway in gateways:
        if not gateway.ours:
            install(gateway)
    folder = (arguments.results or Path(tempfile.mkdtemp(prefix="peers-"))).resolve()
    print(f"The results, chats and logs go to {folder}", file=sys.stderr)
    if arguments.command == "bench":
        rounds = asyncio.run(bench.run_rounds(gateways, arguments.rounds, folder))
        print(bench.report(rounds))
        return bench.succeeded(rounds)
    names = list(dict.fromkeys(arguments.scenarios))
    results = asyncio.run(compare.play_all(gateways, names, folder, arguments.at_once))
    print(compare.report(gateways, results))
    return compare.succeeded(results)


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except CannotInstall as why:
        sys.exit(str(why))
    except KeyboardInterrupt:
        sys.exit("Stopped.")
