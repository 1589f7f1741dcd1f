"""Looks at each file that a person sends, so that they hear at once if it cannot be used."""

from collections.abc import Awaitable, Callable

from turnkeeper.agents.media import documents, pictures
from turnkeeper.agents.media.child import run_in_child
from turnkeeper.agents.media.parsers import images, pdf
from turnkeeper.core.errors import Unreadable
from turnkeeper.core.record import File

Reader = Callable[[str, str, bytes], Awaitable[str]]  # of a file's name, media type and data

_DOCUMENT_ENDINGS = (".pdf", ".docx", ".xlsx", ".xls", ".ods", ".pptx")
_DOCUMENT_TYPES = ("application/pdf", "application/vnd.openxmlformats-officedocument.")


async def examine(transcribe: Reader | None, name: str, media_type: str, data: bytes) -> str:
    """Returns the transcript of audio, and nothing for any other file. Raises `Unreadable`.

    A file of a kind that we do not read, such as a video or an archive, passes: the agent may have a use for it.
    """
    media_type = media_type.partition(";")[0].strip().lower()
    if media_type.startswith("audio/"):
        if not transcribe:
            raise Unreadable("no transcriber is set; an admin can set TURNKEEPER_TRANSCRIBER, as in whisper:small")
        if not (transcript := (await transcribe(name, media_type, data)).strip()):
            raise Unreadable("no speech could be heard in it")
        return transcript
    if documents.is_pdf(data):
        _require_size(data, documents.FILE_BYTES)
        await run_in_child(pdf.check, data)  # reading every page would keep the turn waiting
    elif File(name, media_type).is_picture:
        _require_size(data, pictures.PICTURE_BYTES)
        await run_in_child(images.draw, data)
    elif name.lower().endswith(_DOCUMENT_ENDINGS) or media_type.startswith(_DOCUMENT_TYPES):
        _require_size(data, documents.FILE_BYTES)
        await documents.read(data)
    return ""


def _require_size(data: bytes, limit: int) -> None:
    if len(data) > limit:
        raise Unreadable(f"it is larger than {limit >> 20} MB")
