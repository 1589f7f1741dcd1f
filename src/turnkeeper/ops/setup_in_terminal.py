"""Runs `turnkeeper setup`: the guided first run, which reads its answers from a terminal or a pipe."""

import asyncio
import logging
import sys
from collections.abc import Callable
from getpass import getpass
from random import SystemRandom

from turnkeeper.app import platforms, storage, wiring
from turnkeeper.app.settings import load
from turnkeeper.app.setup import bots, providers, saving
from turnkeeper.config.refusal import Refused
from turnkeeper.core.errors import SetupError
from turnkeeper.engine.conversation import access

LISTED = 40


def run() -> None:
    logging.getLogger().addHandler(logging.NullHandler())  # a library's own words may hold a key
    before = load()
    try:
        for step in (_choose_model, _choose_bot):
            _until_done(step)
    except (KeyboardInterrupt, EOFError):
        print()
        if load() == before:
            raise SetupError("Set-up was stopped, and nothing was changed.") from None
    print("\nStart Turnkeeper with `turnkeeper serve`. If it is running, it has picked these settings up.")


def _until_done(step: Callable[[], None]) -> None:
    while True:
        try:
            return step()
        except Refused as refusal:
            _say(f"{refusal}\nThat was not saved. Try again, or press Ctrl-C to stop.")


def _choose_model() -> None:
    settings = load()
    offers = {offer.name: offer for offer in providers.offers(settings)}
    print("\nWhere does your model run?")
    _print_numbered([offer.label for offer in offers.values()])
    is_ready = wiring.is_ready(settings)
    current = settings.turnkeeper_model or "the agent that is set"
    answer = _pick(f"Provider (Enter keeps {current})" if is_ready else "Provider", list(offers))
    if is_ready and not answer:
        return
    if not (offer := offers.get(answer.lower())):
        raise Refused(f"Type a number from 1 to {len(offers)}.")
    print(offer.help)
    url = _ask_for_address(offer)
    key = _ask_for_key(offer, url)
    names = _list_models(offer.name, key, url)
    name = _pick("Model (a number or a name)" if names else "Model's name (Enter to go back)", names)
    if name:
        print("Sending a test request…", flush=True)
    model, reply = asyncio.run(providers.choose(offer.name, key, url, name))
    _say(f"{model} answered: {reply or '(no words)'}\nSaved in {saving.file()}.")


def _ask_for_address(offer: providers.Offer) -> str:
    if offer.url is None:
        return ""
    return _ask(f"Address (Enter for {offer.url})" if offer.url else "Address")


def _ask_for_key(offer: providers.Offer, url: str) -> str:
    if offer.key == "none":
        return ""
    if offer.has_key and url in ("", offer.url):
        return _ask("Key (hidden; Enter keeps the saved one)", hidden=True)
    if offer.key == "optional":
        return _ask("Key (hidden; Enter for none)", hidden=True)
    return _ask("Key (hidden)", hidden=True)


def _list_models(provider: str, key: str, url: str) -> list[str]:
    try:
        names = asyncio.run(providers.names(provider, key, url))
    except Refused as refusal:
        # Whatever the cause, the next question is the same, so that answers from a pipe stay in step.
        _say(f"The models cannot be listed. {refusal}")
        return []
    _print_numbered(names[:LISTED])
    if names[LISTED:]:
        print(f"  and {len(names) - LISTED} more, which you can give by name")
    return names[:LISTED]


def _choose_bot() -> None:
    print("\nTo talk to it in a chat app too:")
    _print_numbered([guide.label for guide in bots.GUIDES.values()])
    if name := _pick("Chat app (Enter skips this)", list(bots.GUIDES)).lower():
        if not (guide := bots.GUIDES.get(name)):
            raise Refused(f"Type a number from 1 to {len(bots.GUIDES)}.")
        _print_numbered(list(guide.steps))
        print(guide.paste)
        tokens = {setting: _ask(f"{label} (hidden)", hidden=True) for setting, label in guide.fields.items()}
        found = asyncio.run(bots.choose(guide, tokens))
        known_as = f"{guide.label} knows it as {found.bot}. {found.link}"
        _say("\n".join([known_as, *found.warnings, f"Saved in {saving.file()}."]))
    _tell_of_admins()


def _tell_of_admins() -> None:
    settings = load()
    for sentence in platforms.implied_admins(settings):
        print(sentence)
    roles = platforms.roles(settings)
    names = platforms.configured(settings)
    with storage.open_store() as store:
        if code := store.run_now(lambda tx: access.first_admin_code(tx, roles, names, SystemRandom())):
            print(f"Nobody is admin yet. To become it, send the bot this one-time code: {code}")


def _print_numbered(lines: list[str]) -> None:
    for number, line in enumerate(lines, 1):
        print(f"{number:>3}. {line}")


def _pick(question: str, choices: list[str]) -> str:
    """Returns the choice whose number was typed, or else what was typed."""
    answer = _ask(question)
    return {str(number): choice for number, choice in enumerate(choices, 1)}.get(answer, answer)


def _ask(question: str, *, hidden: bool = False) -> str:
    piped = not sys.stdin.isatty()  # getpass would ask the terminal, and leave the pipe unread
    read = getpass if hidden and not piped else input
    answer = read(f"{question}: ")
    if piped:
        print()
    return answer.removeprefix("\ufeff").strip()


def _say(text: str) -> None:
    """Prints text that a server chose part of, without the characters that could steer the terminal."""
    print("".join(letter for letter in text if letter.isprintable() or letter == "\n"))
