"""Finds the models that a chat can be given: those that the settings name, and those that the providers list.

The providers are asked anew each time, so a model that was pulled a moment ago is there.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from turnkeeper.core import limits
from turnkeeper.core.failure import Failed
from turnkeeper.core.text import one_line
from turnkeeper.engine.conversation.options import Options
from turnkeeper.engine.conversation.settings import ConversationSettings

NAME_CHARS = 200
NEAREST = 3  # names that a doubt offers

# The lists do not say which models can chat, so this goes by the name.
_NOT_FOR_CHAT = re.compile(r"embed|whisper|transcribe|\btts\b|dall-e|gpt-image|imagen|moderation|rerank|realtime")


@dataclass(frozen=True)
class Models:
    """Each name is a whole `provider:name`, and is in one list only."""

    configured: list[str]
    listed: list[str]
    faults: list[str]  # a sentence for each provider that gave no list


@dataclass(frozen=True)
class Doubt:
    text: str
    nearest: list[str]


def configured(settings: ConversationSettings) -> list[str]:
    """Returns the chat's model, the one that the settings give it, and its fallbacks."""
    options = settings.options
    return list(
        dict.fromkeys(filter(None, (settings.model, settings.default_model, options.model, *options.fallbacks)))
    )


async def available(options: Options, own: Sequence[str]) -> Models:
    """Asks all providers at once. `own` are the configured models, whose providers come first."""
    usable = (model.partition(":")[0] for model in own if not options.objection(model))
    providers = list(dict.fromkeys((*usable, *options.providers)))
    answers = await asyncio.gather(*(_ask(options, provider) for provider in providers))
    listed = [
        f"{provider}:{name}"
        for provider, (names, _) in zip(providers, answers, strict=True)
        for name in names
        if not _NOT_FOR_CHAT.search(name.lower())
    ]
    return Models(list(own), [model for model in listed if model not in own], [fault for _, fault in answers if fault])


async def doubt(options: Options, model: str) -> Doubt | None:
    """Returns a doubt if the provider gives a list and that model is not on it."""
    provider, _, name = model.partition(":")
    names, _ = await _ask(options, provider)
    if not names or any(_stands_for(name, listed) for listed in names):
        return None
    nearest = await asyncio.to_thread(_nearest, name[:NAME_CHARS], names)
    text = f"{provider} does not list a model called {one_line(name, NAME_CHARS)}, so it may not answer."
    return Doubt(text, [f"{provider}:{one}" for one in nearest])


async def _ask(options: Options, provider: str) -> tuple[list[str], str]:
    """Returns the names that the provider lists and that are fit to be shown, or else why there are none."""
    if options.models_of is None:
        return [], ""
    try:
        async with asyncio.timeout(limits.MODEL_LIST_S):
            names = await options.models_of(provider) or ()
    except TimeoutError:
        return [], f"{provider} gave no list of its models within {limits.MODEL_LIST_S:.0f} s."
    except Failed as failed:
        return [], f"No list of models came: {one_line(options.mask(failed.failure.describe(provider)), 200)}."
    fit = (name for name in names if len(name) <= NAME_CHARS and name.isprintable() and name.split() == [name])
    return sorted({name for name in fit if options.mask.content(name) == name}), ""


def _stands_for(name: str, listed: str) -> bool:
    """Providers also take a name without its date or ":latest", and a listed name with a variant such as ":online"."""
    shortened = re.sub(r"(:latest|-latest|-\d{8}|-\d{4}-\d\d-\d\d)$", "", listed)
    return name == listed or name.removesuffix("-latest") == shortened or name.rpartition(":")[0] == listed


def _nearest(name: str, names: Sequence[str]) -> list[str]:
    containing = [one for one in names if name.lower() in one.lower()]
    return list(dict.fromkeys((*containing, *get_close_matches(name, names, NEAREST))))[:NEAREST]
