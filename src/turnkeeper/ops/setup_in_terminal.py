"""Runs `turnkeeper setup`: the guided first run, which reads its answers from a terminal or a pipe."""

import asyncio
import logging
import sys
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from getpass import getpass
from typing import Any, TypeVar

from turnkeeper.app import platforms, storage, wiring
from turnkeeper.app.settings import load
from turnkeeper.app.setup import bots, providers, saving
from turnkeeper.config.refusal import Refused
from turnkeeper.core.errors import SetupError
from turnkeeper.engine.gateway import OperatorGateway

T = TypeVar("T")

LISTED = 40


@dataclass
class _Typed:
    """What has been typed so far. After a refusal, Enter gives each of these answers again."""

    provider: str = ""
    url: str = ""
    key: str = ""
    name: str = ""
    tokens: dict[str, str] = field(default_factory=dict)


def run() -> None:
    logging.getLogger().addHandler(logging.NullHandler())  # a library's own words may hold a key
    before = load()
    typed = _Typed()
    try:
        for step in (_choose_model, _choose_bot):
            _until_done(partial(step, typed))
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


def _choose_model(typed: _Typed) -> None:
    if not (offer := _ask_for_provider(typed)):
        return
    print(offer.help)
    _ask_for_address(offer, typed)
    _ask_for_key(offer, typed)
    names = _list_models(typed)
    while True:
        _ask_for_name(names, typed)
        if typed.name:
            print("Sending a test request… (Ctrl-C cancels it)", flush=True)
        try:
            model, reply = _cancellable(providers.choose(offer.name, typed.key, typed.url, typed.name))
            break
        except Refused as refusal:
            if refusal.field != "name" or not typed.name:
                raise
            _say(f"{refusal}\nThat was not saved. Give another model.")
            typed.name = ""
    _say(f"{model} answered: {reply or '(no words)'}\nSaved in {saving.file()}.")


def _ask_for_provider(typed: _Typed) -> providers.Offer | None:
    """Returns the chosen provider, or None if the present model is to stay."""
    settings = load()
    offers = {offer.name: offer for offer in providers.offers(settings)}
    print("\nWhere does your model run?")
    _print_numbered([offer.label for offer in offers.values()])
    is_ready = wiring.is_ready(settings)
    hints = [f"Enter for {offers[typed.provider].label} again"] if typed.provider else []
    if is_ready:
        hints.append(
            f"{'0' if typed.provider else 'Enter'} keeps {settings.turnkeeper_model or 'the agent that is set'}"
        )
    answer = _pick(f"Provider ({'; '.join(hints)})" if hints else "Provider", list(offers)) or typed.provider
    if is_ready and answer in ("", "0"):
        return None
    if not (offer := offers.get(answer.lower())):
        raise Refused(f"Type a number from 1 to {len(offers)}.")
    if offer.name != typed.provider:  # one provider's key is never sent to another
        typed.provider, typed.url, typed.key, typed.name = offer.name, "", "", ""
    return offer


def _ask_for_address(offer: providers.Offer, typed: _Typed) -> None:
    if offer.url is None:
        return
    usual = typed.url or offer.url
    url = _ask(f"Address (Enter for {providers.without_password(usual)})" if usual else "Address") or typed.url
    if _server(url or offer.url) != _server(usual):  # nor is one server's
        typed.key = ""
    typed.url = url


def _server(url: str) -> str:
    return url.rpartition("://")[2].partition("/")[0].lower()


def _ask_for_key(offer: providers.Offer, typed: _Typed) -> None:
    if offer.key == "none":
        return
    if typed.key:
        hint = "; Enter keeps the one that you typed"
    elif offer.has_key and typed.url in ("", offer.url):
        hint = "; Enter keeps the saved one"
    else:
        hint = "; Enter for none" if offer.key == "optional" else ""
    typed.key = _ask(f"Key (hidden{hint})", hidden=True) or typed.key


def _ask_for_name(names: list[str], typed: _Typed) -> None:
    hint = f"Enter for {typed.name}" if typed.name else "Enter to go back"
    typed.name = (
        _pick(f"Model (a number or a name; {hint})" if names else f"Model's name ({hint})", names) or typed.name
    )


def _list_models(typed: _Typed) -> list[str]:
    print("Asking for its models… (Ctrl-C cancels that)", flush=True)
    try:
        names = _cancellable(providers.names(typed.provider, typed.key, typed.url))
    except Refused as refusal:
        # Whatever the cause, the next question is the same, so that answers from a pipe stay in step.
        _say(f"The models cannot be listed. {refusal}")
        return []
    _print_numbered(names[:LISTED])
    if names[LISTED:]:
        print(f"  and {len(names) - LISTED} more, which you can give by name")
    return names[:LISTED]


def _choose_bot(typed: _Typed) -> None:
    print("\nTo talk to it in a chat app too:")
    _print_numbered([guide.label for guide in bots.GUIDES.values()])
    if name := _pick("Chat app (Enter skips this)", list(bots.GUIDES)).lower():
        by_label = {guide.label.lower(): guide for guide in bots.GUIDES.values()}
        if not (guide := (by_label | bots.GUIDES).get(name)):
            raise Refused(f"Type a number from 1 to {len(bots.GUIDES)}.")
        _print_numbered(list(guide.steps))
        print(guide.paste)
        for setting, label in guide.fields.items():
            earlier = typed.tokens.get(setting, "")
            if hidden := bots.is_secret(setting):
                hint = " (hidden; Enter keeps the one that you typed)" if earlier else " (hidden)"
            else:
                hint = f" (Enter keeps {earlier})" if earlier else ""
            typed.tokens[setting] = _ask(label + hint, hidden=hidden) or earlier
        found = _cancellable(bots.choose(guide, typed.tokens))
        known_as = f"{guide.label} knows it as {found.bot}. {found.link}"
        _say("\n".join([known_as, *found.warnings, f"Saved in {saving.file()}."]))
    _tell_of_admins()


def _cancellable(request: Coroutine[Any, Any, T]) -> T:
    """Runs a request to a server. Ctrl-C gives up only that, and the set-up goes on with what was typed."""
    try:
        return asyncio.run(request)
    except KeyboardInterrupt:
        print()
        raise Refused("The request was cancelled.") from None


def _tell_of_admins() -> None:
    settings = load()
    for sentence in platforms.implied_admins(settings):
        print(sentence)
    roles = platforms.roles(settings)
    names = platforms.configured(settings)
    with storage.open_store() as store:
        if code := OperatorGateway(store).first_admin_code(roles, names):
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
