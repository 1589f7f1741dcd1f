"""`turnkeeper setup`: the guided first run, as questions in a terminal or answers in a pipe."""

import asyncio
import logging
import sys
from collections.abc import Callable
from getpass import getpass
from random import SystemRandom

from turnkeeper.cli import home, wiring
from turnkeeper.cli.settings import load
from turnkeeper.cli.setup import providers, saving, telegram
from turnkeeper.cli.setup.saving import Refused
from turnkeeper.core.errors import SetupError
from turnkeeper.engine import access

LISTED = 40


def run() -> None:
    logging.getLogger().addHandler(logging.NullHandler())  # a library's own words may hold a key
    before = load()
    try:
        for step in (_model, _telegram):
            _until_done(step)
    except (KeyboardInterrupt, EOFError):
        print()
        if load() == before:
            raise SetupError("Set-up was stopped, and nothing was changed.") from None
    print("\nStart Turnkeeper with `turnkeeper serve`. If it is running, restart it to use these settings.")


def _until_done(step: Callable[[], None]) -> None:
    while True:
        try:
            return step()
        except Refused as refusal:
            _say(f"{refusal}\nThat was not saved. Try again, or press Ctrl-C to stop.")


def _model() -> None:
    settings = load()
    offers = {offer.name: offer for offer in providers.offers(settings)}
    print("\nWhere does your model run?")
    _number([offer.label for offer in offers.values()])
    current = wiring.is_ready(settings) and (settings.turnkeeper_model or "the agent that is set")
    answer = _pick(f"Provider (Enter keeps {current})" if current else "Provider", list(offers))
    if current and not answer:
        return
    if not (offer := offers.get(answer.lower())):
        raise Refused(f"Type a number from 1 to {len(offers)}.")
    print(offer.help)
    url = _ask(f"Address (Enter for {offer.url})") if offer.url else ""
    kept = offer.has_key and url in ("", offer.url)
    hint = "; Enter keeps the saved one" if kept else "; Enter for none" if offer.key == "optional" else ""
    key = "" if offer.key == "none" else _ask(f"Key (hidden{hint})", hidden=True)
    names = _list(offer.name, key, url)
    name = _pick("Model (a number or a name)" if names else "Model's name (Enter to go back)", names)
    if name:
        print("Sending a test request…", flush=True)
    model, reply = asyncio.run(providers.choose(offer.name, key, url, name))
    _say(f"{model} answered: {reply or '(no words)'}\nSaved in {saving.file()}.")


def _list(provider: str, key: str, url: str) -> list[str]:
    try:
        names = asyncio.run(providers.names(provider, key, url))
    except Refused as refusal:
        # Whatever the cause, the next question is the same, so that answers from a pipe stay in step.
        _say(f"The models cannot be listed. {refusal}")
        return []
    _number(names[:LISTED])
    if names[LISTED:]:
        print(f"  and {len(names) - LISTED} more, which you can give by name")
    return names[:LISTED]


def _telegram() -> None:
    has_bot = bool(load().telegram_bot_token)
    print("\nTo talk to it on Telegram too:")
    _number(list(telegram.STEPS))
    bot = ""
    if token := _ask(f"Bot token (hidden; Enter {'keeps the saved one' if has_bot else 'skips this'})", hidden=True):
        bot = asyncio.run(telegram.choose(token))
        _say(f"Telegram knows it as @{bot}.\nSaved in {saving.file()}.")
    elif not has_bot:
        return
    roles = wiring.telegram_roles(load())
    with home.store() as store:
        code = store.run_now(lambda tx: access.first_admin_code(tx, roles, SystemRandom()))
    if code:
        print(f"Nobody is admin yet. To become it, send the bot this one-time code: {code}")
    if code and bot:
        _say(f"This link sends it: https://t.me/{bot}?start={code}")


def _number(lines: list[str]) -> None:
    for number, line in enumerate(lines, 1):
        print(f"{number:>3}. {line}")


def _pick(question: str, choices: list[str]) -> str:
    """A choice by its number, or else what was typed."""
    answer = _ask(question)
    return {str(number): choice for number, choice in enumerate(choices, 1)}.get(answer, answer)


def _ask(question: str, *, hidden: bool = False) -> str:
    piped = not sys.stdin.isatty()  # getpass would ask the terminal, and leave the pipe unread
    answer = (getpass if hidden and not piped else input)(f"{question}: ")
    if piped:
        print()
    return answer.removeprefix("\ufeff").strip()


def _say(text: str) -> None:
    """A server chose some of it, so it may not steer the terminal."""
    print("".join(letter for letter in text if letter.isprintable() or letter == "\n"))
