"""Looks at each file that a person sends, so that they hear at once if it cannot be used."""

from collections.abc import Awaitable, Callable

from turnkeeper.agents.media import documents, parsers, pictures
from turnkeeper.agents.media.child import apart
from turnkeeper.core.errors import Unreadable

Reader = Callable[[str, str, bytes], Awaitable[str]]  # of a file's name, media type and data


async def examine(transcribe: Reader | None, name: str, media_type: str, data: bytes) -> str:
    """Returns the transcript of audio, and nothing for any other file. Raises `Unreadable`."""
    media_type = media_type.partition(";")[0].strip().lower()
    if media_type.startswith("audio/"):
        if not transcribe:
            raise Unreadable("no transcriber is set; an admin can set TURNKEEPER_TRANSCRIBER, as in openai:whisper-1")
        if not (transcript := (await transcribe(name, media_type, data)).strip()):
            raise Unreadable("no speech could be heard in it")
        return transcript
    if pictures.is_picture(media_type):
        await _check(parsers.picture, data, pictures.PICTURE_BYTES)
    elif job := documents.parser(name, media_type, data):
        await _check(parsers.check_pdf if job is parsers.pdf else job, data, documents.FILE_BYTES)
    return ""


async def _check(job: Callable[[bytes], bytes], data: bytes, limit: int) -> None:
    if len(data) > limit:
        raise Unreadable(f"it is larger than {limit >> 20} MB")
    await apart(job, data)
