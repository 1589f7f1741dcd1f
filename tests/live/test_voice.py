import pytest

from tests.live.conftest import CACHE

pytestmark = pytest.mark.live


async def test_a_spoken_note_reaches_the_model_as_text(process):
    await process.serve(TURNKEEPER_TRANSCRIBER=f"whisper:{CACHE / 'whisper-tiny'}")

    def speak(name, data):
        process.telegram.files[name] = data
        process.say(voice={"file_id": name, "file_unique_id": name, "duration": 4, "mime_type": "audio/ogg"})

    speak("note", (CACHE / "note.ogg").read_bytes())
    await process.until(lambda: process.fates() == ["answered"], 300)
    heard = process.model.asks[-1].text("user")
    print(f"\n{heard}")
    assert "remind me to buy milk tomorrow morning" in heard.lower()

    speak("broken", b"OggS and nothing more")
    await process.until(lambda: any("it is damaged" in text for text in process.screen()), 300)
