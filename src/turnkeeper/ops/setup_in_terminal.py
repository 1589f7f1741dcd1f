"""`turnkeeper setup`: the guided first run, as questions in a terminal or answers in a pipe."""

import asyncio
import logging
import sys
from collections.abc import Callable
from getpass import getpass
from random import SystemRandom

from turnkeeper.app import platforms, storage, wiring
from turnkeeper.app.setup import bots, providers, saving
from turnkeeper.config.refusal import Refused
from turnkeeper.config.settings import load
from turnkeeper.core.errors import SetupError
from turnkeeper.engine.conversation import access

LISTED = 40


def run() -> None:
    logging.getLogger().addHandler(logging.NullHandler())  # a library's own words may hold a key
    before = load()
    try:
        for step in (_model, _bot):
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
    url = "" if offer.url is None else _ask(f"Address (Enter for {offer.url})" if offer.url else "Address")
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


def _bot() -> None:
    print("\nTo talk to it in a chat app too:")
    _number([guide.label for guide in bots.GUIDES.values()])
    if name := _pick("Chat app (Enter skips this)", list(bots.GUIDES)).lower():
        if not (guide := bots.GUIDES.get(name)):
            raise Refused(f"Type a number from 1 to {len(bots.GUIDES)}.")
        _number(list(guide.steps))
        print(guide.paste)
        tokens = {setting: _ask(f"{label} (hidden)", hidden=True) for setting, label in guide.fields.items()}
        found = asyncio.run(bots.choose(guide, tokens))
        _say(
            "\n".join(
                [f"{guide.label} knows it as {found.bot}. {found.link}", *found.warnings, f"Saved in {saving.file()}."]
            )
        )
    settings = load()
    for sentence in platforms.implied_admins(settings):
        print(sentence)
    roles, names = platforms.roles(settings), platforms.configured(settings)
    with storage.open_store() as store:
        if code := store.run_now(lambda tx: access.first_admin_code(tx, roles, names, SystemRandom())):
            print(f"Nobody is admin yet. To become it, send the bot this one-time code: {code}")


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
