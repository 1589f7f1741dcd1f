"""Finds files by their names and their text."""

import pickle

from pydantic import Field

from turnkeeper.agents.builtin import searching
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS, Tool, ToolContext, ToolError
from turnkeeper.agents.media.child import run_in_child
from turnkeeper.agents.media.documents import FILE_BYTES
from turnkeeper.core.errors import Unreadable

SEARCH_S = 10
FILES = 20_000
MATCHES = 100


class SearchFiles(Tool):
    """Find literal text in files' names and lines, ignoring case."""

    tool = "search_files"
    read_only = True

    query: str = Field(min_length=1)
    path: str = "."
    glob: str = Field("", description="as in *.md")

    async def run(self, context: ToolContext) -> str:
        bounds = searching.Bounds(SEARCH_S, FILES, FILE_BYTES, MATCHES, OUTPUT_CHARS)
        top = await context.workspace.locate_async(self.path)
        search = searching.Search(context.workspace, top, self.query, self.glob, context.settings.mask, bounds)
        try:
            return (await run_in_child(searching.run, pickle.dumps(search))).decode()
        except Unreadable as error:
            raise ToolError(str(error)) from error
