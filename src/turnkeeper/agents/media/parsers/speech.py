"""Transcribes audio on this machine."""

from io import BytesIO

from turnkeeper.core.errors import Unreadable


def transcribe(data: bytes, model: str) -> bytes:
    from faster_whisper import WhisperModel, decode_audio

    audio = decode_audio(BytesIO(data))
    try:
        whisper = WhisperModel(model, device="cpu", compute_type="int8")
    except Exception as error:
        fix = "an admin must check TURNKEEPER_TRANSCRIBER"
        raise Unreadable(f"the speech model could not be fetched or loaded ({type(error).__name__}); {fix}") from error
    segments, _ = whisper.transcribe(audio, vad_filter=True)  # unfiltered, it makes up words for silence
    return "".join(segment.text for segment in segments).encode(errors="replace")
