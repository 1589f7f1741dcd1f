"""The web tools."""

import asyncio
import html
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from pydantic import Field

from turnkeeper.agents.builtin.tools import reading
from turnkeeper.agents.builtin.tools.base import Illustrated, Tool, ToolContext, ToolError, ToolSettings
from turnkeeper.agents.builtin.tools.output import visible
from turnkeeper.agents.builtin.tools.provider_search import SearchFailed
from turnkeeper.agents.media import documents
from turnkeeper.agents.media.documents import Document
from turnkeeper.agents.media.parsers import html as pages
from turnkeeper.agents.media.parsers.sections import Section
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.errors import Unreadable
from turnkeeper.core.rules import Rule
from turnkeeper.core.text import one_line
from turnkeeper.core.tool_facts import Fetches, Searches, Trace
from turnkeeper.plumbing.addresses import Guard

if TYPE_CHECKING:
    from turnkeeper.agents.builtin.tools.download import Reply

BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"
RESULTS = 8

_ADDRESS = re.compile(r"https?://[^\s\"]+", re.IGNORECASE)
_WHY_ASKED = "The agent made up this address after reading a page or a file. It could send your data to that site."


class WebFetch(Tool):
    """Read a web page or file. A long one comes in parts."""

    tool = "web_fetch"
    read_only = True
    trace = Trace("fetched", "url")
    web_use = Fetches("url")

    url: str
    offset: int = Field(0, ge=0)
    picture: int = Field(0, ge=0)

    async def question(self, context: ToolContext) -> Question | None:
        return _question("Fetch from", self.url.strip(), [self.url], context)

    async def run(self, context: ToolContext) -> Illustrated:
        from turnkeeper.agents.builtin.tools.download import get

        reply = await get(self.url, context.settings.fetch_allow)
        if reply.status >= 300:
            raise ToolError(f"{reply.url.host} answered HTTP {reply.status}")
        try:
            document = await _document(reply)
            if self.picture:
                return await reading.picture(document, context, self.picture)
            return await reading.part(document, context, self.offset)
        except Unreadable as error:
            raise ToolError(f"cannot read the page ({one_line(reply.media_type, 80)}): {error}") from error


def _question(verb: str, detail: str, addresses: Sequence[str], context: ToolContext) -> Question | None:
    """Returns what to ask before those addresses are reached. The engine does not ask about one that it knows.

    No name is looked up here, since a look-up would already carry the name out.
    """
    from turnkeeper.agents.builtin.tools.download import host_of

    trusted = Guard(context.settings.fetch_trust)
    untrusted = [address for address in dict.fromkeys(addresses) if not trusted.lists(host_of(address))]
    if not untrusted:
        return None
    names = sorted(set(map(host_of, untrusted)))
    rule = Rule(WebFetch.tool, names[0]) if len(names) == 1 else None
    question = plain_question(f"{verb} {', '.join(names)}", f"{visible(detail)}\n\n{_WHY_ASKED}", rule, " ".join(names))
    return replace(question, addresses=tuple(untrusted), personal=True)


async def _document(reply: "Reply") -> Document:
    """Returns the download as a document. Of a web page, that is its main text."""
    import webencodings

    # As in a browser, "iso-8859-1" means Windows-1252, and a byte-order mark outranks the server's word.
    declared = webencodings.lookup(reply.charset) if reply.charset.isascii() else None
    is_page = reply.media_type in ("text/html", "application/xhtml+xml")
    is_text = is_page or reply.media_type.startswith("text/")
    if declared and is_text and not documents.is_pdf(reply.body) and not documents.is_office(reply.body):
        text, _ = await asyncio.to_thread(webencodings.decode, reply.body, declared)
        document = Document([Section(text)])
    else:
        document = await documents.read(reply.body)
    if not is_page or document.drawer:  # servers send files under a page's media type too
        return document
    source = document.sections[0].text.encode(errors="replace")
    address = str(reply.url.with_user(None).with_fragment(None))
    return Document(await documents.parsed(pages.read, source, address), document.note)


class WebSearch(Tool):
    """Search the web."""

    tool = "web_search"
    read_only = True
    trace = Trace("searched the web for", "query")
    web_use = Searches("query")

    query: str = Field(min_length=1)

    @classmethod
    def is_set_up(cls, settings: ToolSettings) -> bool:
        return bool(settings.searxng_url or settings.brave_key)

    @classmethod
    def is_usable(cls, context: ToolContext) -> bool:
        return cls.is_set_up(context.settings) or context.search is not None

    async def question(self, context: ToolContext) -> Question | None:
        """Asks about any address in the query. Some search engines fetch one, as a search by picture does."""
        return _question("Search with an address at", self.query, _ADDRESS.findall(self.query), context)

    async def run(self, context: ToolContext) -> str:
        if context.search and not self.is_set_up(context.settings):
            try:
                return await context.search.run(self.query, RESULTS)
            except SearchFailed as error:
                raise ToolError(str(error)) from error
        try:
            if url := context.settings.searxng_url:
                found = await self._searxng(url)
            else:
                found = await self._brave(context.settings.brave_key)
        except (AttributeError, LookupError, TypeError, json.JSONDecodeError, UnicodeError) as error:
            raise ToolError("the search service's answer is not a list of results") from error
        return "\n\n".join(found[:RESULTS]) or "[No results]"

    async def _searxng(self, url: str) -> list[str]:
        reply = await _ask(f"{url}/search", {"q": self.query, "format": "json"}, {})
        if reply.status == 403:
            raise ToolError("SearXNG refuses JSON. An admin must add json to search.formats in its settings.yml.")
        answer = _answer("SearXNG", reply, "SEARXNG_URL")
        if not answer["results"] and (failed := answer.get("unresponsive_engines")):
            causes = one_line(", ".join(": ".join(engine) for engine in failed), 500)
            raise ToolError(f"SearXNG found nothing, and these engines failed: {causes}")
        return [_result(one, "content") for one in answer["results"]]

    async def _brave(self, key: str) -> list[str]:
        query = {"q": self.query, "count": str(RESULTS), "text_decorations": "false"}
        reply = await _ask(BRAVE_URL, query, {"X-Subscription-Token": key})
        if reply.status in (401, 403) or (reply.status == 422 and b"SUBSCRIPTION_TOKEN_INVALID" in reply.body):
            raise ToolError("Brave refused the key. An admin must check BRAVE_API_KEY.")
        if reply.status == 422:
            raise ToolError("Brave refused the query; it may be too long.")
        answer = _answer("Brave", reply, "the plan of BRAVE_API_KEY")
        return [_result(one, "description") for one in (answer.get("web") or {}).get("results", ())]


async def _ask(url: str, query: Mapping[str, str], headers: Mapping[str, str]) -> "Reply":
    from turnkeeper.agents.builtin.tools.download import get

    # The admin chose this address, so it may be a private one.
    return await get(f"{url}?{urlencode(query)}", ["*"], {"Accept": "application/json", **headers})


def _answer(service: str, reply: "Reply", setting: str) -> Any:
    """Returns the JSON in a search service's reply. `setting` is what an admin must check if it was refused."""
    if reply.status == 429:
        raise ToolError(f"{service}'s rate limit is reached. Try again later.")
    if reply.status != 200:
        fix = "Try again later." if reply.status >= 500 else f"An admin must check {setting}."
        raise ToolError(f"{service} answered HTTP {reply.status}. {fix}")
    return json.loads(reply.body)


def _result(found: Mapping[str, Any], snippet: str) -> str:
    title, text = (html.unescape(found.get(name) or "") for name in ("title", snippet))
    return "\n".join(filter(None, (one_line(title), one_line(found.get("url") or "", 1000), one_line(text, 400))))
