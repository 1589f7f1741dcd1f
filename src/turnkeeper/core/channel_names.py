"""Makes and reads a channel's name. A platform's first account is "telegram", and a further one is "telegram-work"."""

_SEPARATOR = "-"  # which no platform's name has


def of_further_account(platform: str, account: str) -> str:
    """Returns the name under which a further account's chats and people are known."""
    return f"{platform}{_SEPARATOR}{account}"


def is_further_account(channel: str) -> bool:
    return _SEPARATOR in channel


def platform_of(channel: str) -> str:
    return channel.partition(_SEPARATOR)[0]
