"""Runs `web_search` on the search of the model's own provider.

An address in a search's result can be fetched without a tap. So the result holds only addresses that the search itself
gave, and none that the searching model wrote.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from turnkeeper.agents.builtin.models import billing
from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.models.provider import Findings
from turnkeeper.core.failure import PASSING, Failed, Failure, Kind
from turnkeeper.core.meter import Meter
from turnkeeper.core.text import clip, one_line

_REPORT_CHARS = 4000
_URL_CHARS = 1000
# The second form is that of an address inside another, which counts as offered too.
_ADDRESS = re.compile(r"https?(?:://|%3A%2F%2F)[^\s)\]>]*", re.IGNORECASE)
_MAY_BE_OFF = (
    "Its web search may be turned off for this account, or missing for this model. An admin can turn it on at the "
    "provider, or set SEARXNG_URL or BRAVE_API_KEY."
)


class SearchFailed(Exception):
    """The text says why, and what can be done."""


@dataclass(frozen=True)
class ProviderSearch:
    """The search of one step's model."""

    models: Models
    model: str
    meter: Meter

    async def run(self, query: str, most: int) -> str:
        """Returns the model's report, and at most that many of the pages that were found."""
        try:
            found = await billing.search(self.models, self.model, query, self.meter)
        except Failed as failed:
            cause = failed.failure.describe(self.model)
            raise SearchFailed(f"the search failed, since {cause}. {_fix(failed.failure)}".strip()) from failed
        if found.fault:
            raise SearchFailed(f"the search with {self.model} failed ({one_line(found.fault)}).")
        return result(found, most)


def _fix(failure: Failure) -> str:
    if failure.kind in PASSING:
        return "Try again later."
    return _MAY_BE_OFF if failure.kind in (Kind.BAD_REQUEST, Kind.AUTH) else ""


def result(found: Findings, most: int) -> str:
    # An address that was cut short would be offered as another.
    sources = [one for one in found.sources if len(one.url) <= _URL_CHARS and one.url.split() == [one.url]][:most]
    urls = [source.url for source in sources]
    report = clip(_without_addresses(found.text.strip(), urls), _REPORT_CHARS)
    listed = [
        f"Source {number}: {one_line(_without_addresses(source.title, ()))}".rstrip() + f"\n{source.url}"
        for number, source in enumerate(sources, 1)
    ]
    return "\n\n".join(filter(None, (report, *listed))) or "[No results]"


def _without_addresses(text: str, urls: Sequence[str]) -> str:
    """Puts a source's number in the place of its address, and a remark in the place of any other."""

    def replacement(found: re.Match[str]) -> str:
        url = found[0].rstrip(".,;:!?")
        return (f"[source {urls.index(url) + 1}]" if url in urls else "[address left out]") + found[0][len(url) :]

    return _ADDRESS.sub(replacement, text)
