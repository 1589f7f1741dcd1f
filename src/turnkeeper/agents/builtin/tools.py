"""The file tools. Each class is a tool's arguments, and its docstring is what the model is told."""

from abc import abstractmethod
from itertools import islice

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from turnkeeper.agents.builtin.provider import Json
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.record import Call, Outcome, Result
from turnkeeper.core.text import clip

OUTPUT_CHARS = 16_000
FILE_BYTES = 20 * 2**20
LISTED = 300


class Tool(BaseModel):
    model_config = ConfigDict(defer_build=True)

    @abstractmethod
    def run(self, workspace: Workspace) -> str: ...


class ReadFile(Tool):
    """Read a text file. A long one comes in parts."""

    path: str
    offset: int = Field(0, ge=0, description="characters to skip")
    limit: int = Field(OUTPUT_CHARS, ge=1, description="characters to read")

    def run(self, workspace: Workspace) -> str:
        text = _read(workspace, self.path).removeprefix("\ufeff")
        end = self.offset + min(self.limit, OUTPUT_CHARS)
        more = f"\n[{len(text) - end:,} more characters: read on with offset={end}]" if end < len(text) else ""
        return text[self.offset : end] + more or f"[Nothing here: the file has {len(text):,} characters]"


class WriteFile(Tool):
    """Create or replace a text file, with its folders."""

    path: str
    content: str

    def run(self, workspace: Workspace) -> str:
        workspace.write(self.path, self.content.encode())
        return f"Wrote {len(self.content):,} characters to {self.path}."


class EditFile(Tool):
    """Replace text that occurs exactly once in a file."""

    path: str
    old_text: str = Field(min_length=1)
    new_text: str

    def run(self, workspace: Workspace) -> str:
        text, old, new = _read(workspace, self.path), self.old_text, self.new_text
        if "\r\n" in text:  # models write bare newlines whatever they have read
            crlf = [part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new)]
            old, new = crlf if crlf[0] in text else (old, new)
        if (times := text.count(old)) != 1:
            raise ValueError(f"old_text occurs {times} times in {self.path}; it must occur exactly once")
        workspace.write(self.path, text.replace(old, new).encode())
        return f"Edited {self.path}."


class ListFiles(Tool):
    """List a folder."""

    path: str = "."

    def run(self, workspace: Workspace) -> str:
        found = sorted(islice(workspace.locate(self.path).iterdir(), LISTED + 1))
        lines = [f"{p.name}/" if p.is_dir() else f"{p.name} ({p.lstat().st_size:,} bytes)" for p in found[:LISTED]]
        more = f"\n[Only {LISTED} are listed]" if len(found) > LISTED else ""
        return clip("\n".join(lines), OUTPUT_CHARS) + more or "[The folder is empty]"


def _read(workspace: Workspace, path: str) -> str:
    file = workspace.locate(path)
    if file.stat().st_size > FILE_BYTES:
        raise ValueError(f"{path} is larger than {FILE_BYTES >> 20} MB")
    try:
        return file.read_bytes().decode()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text") from None


TOOLS: dict[str, type[Tool]] = {
    "read_file": ReadFile,
    "write_file": WriteFile,
    "edit_file": EditFile,
    "list_files": ListFiles,
}


def describe() -> list[Json]:
    described = []
    for name, tool in TOOLS.items():
        schema = tool.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            del part["title"]  # every request would pay for it
        described.append({"name": name, "description": schema.pop("description"), "parameters": schema})
    return described


def run(call: Call, workspace: Workspace) -> Result:
    """Whatever is wrong with a call is a result, so that the model can do better."""
    try:
        if call.name not in TOOLS:
            raise ValueError(f"there is no tool {call.name!r}; the tools are {', '.join(TOOLS)}")
        return Result(
            call.id, Outcome.DONE, TOOLS[call.name].model_validate_json(call.arguments or "{}").run(workspace)
        )
    except ValidationError as error:
        faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
        cause = f"bad arguments, so nothing was done. {'; '.join(faults)}"
    except OSError as error:
        cause = error.strerror or str(error)
    except (ValueError, RecursionError) as error:
        cause = str(error)
    return Result(call.id, Outcome.DONE, clip(f"Error: {cause}", 1000), error=True)
