from dataclasses import dataclass


@dataclass(frozen=True)
class Findings:
    """What a platform says of a bot whose tokens work."""

    bot: str
    warnings: tuple[str, ...] = ()  # each with its fix
    link: str = ""  # that opens or invites it
