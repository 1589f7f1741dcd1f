"""Tables that can be pasted into the docs."""

from tests.peers.gateways import Gateway


def table(head: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(head), "|" + "---|" * len(head), *map(line, rows)])


def heading(gateway: Gateway) -> str:
    """Names a gateway's column. A peer's has the version that is installed."""
    return gateway.title if gateway.ours else f"{gateway.title} {gateway.version()}"
