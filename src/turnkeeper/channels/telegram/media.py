"""Reads what a Telegram message holds besides its words.

An external reply, a poll's picture and a rich message's block have the same fields, and are read here too.
"""

from turnkeeper.channels.telegram.formatting import Json
from turnkeeper.core import wording
from turnkeeper.core.channel import Attachment

# Each kind of file, with the name and the type that it has unless Telegram gives others.
_FILES = {
    "voice": ("voice.ogg", "audio/ogg"),
    "voice_note": ("voice.ogg", "audio/ogg"),
    "audio": ("audio.mp3", "audio/mpeg"),
    "video": ("video.mp4", "video/mp4"),
    "video_note": ("video.mp4", "video/mp4"),
    "live_photo": ("live-photo.mp4", "video/mp4"),
    "animation": ("animation.mp4", "video/mp4"),
    "document": ("file", "application/octet-stream"),
}


def files(holder: Json) -> list[Attachment]:
    found = []
    if sizes := holder.get("photo") or holder.get("live_photo", {}).get("photo"):
        largest = sizes[-1]
        found.append(Attachment(largest["file_id"], "photo.jpg", "image/jpeg", largest.get("file_size", 0)))
    for kind, (usual_name, usual_type) in _FILES.items():
        if file := holder.get(kind):
            name = file.get("file_name") or usual_name
            media_type = file.get("mime_type") or usual_type
            found.append(Attachment(file["file_id"], name, media_type, file.get("file_size", 0)))
            break  # an animation comes as a document too
    if poll := holder.get("poll"):
        for part in (poll, *poll["options"]):
            found += files(part.get("media", {}))
    for item in holder.get("paid_media", {}).get("paid_media", ()):
        found += files(item)
    return found


def description(holder: Json) -> str:
    """Returns words for a place, a contact, a poll and the like, or nothing if it holds none of them."""
    match holder:
        case {"venue": venue}:  # it comes as a location too
            return f"[Place: {venue['title']}, {venue['address']}; {_coordinates(venue['location'])}]"
        case {"location": {"live_period": _} as location}:
            return f"[Live location, as it was when it was sent: {_coordinates(location)}]"
        case {"location": location}:
            return f"[Location: {_coordinates(location)}]"
        case {"contact": contact}:
            return wording.lines(f"[Contact: {full_name(contact)}, {contact['phone_number']}]", contact.get("vcard"))
        case {"poll": poll}:
            options = [(option["text"], option.get("voter_count", 0)) for option in poll["options"]]
            return wording.lines(wording.poll(poll["question"], options), poll.get("description"))
        case {"checklist": checklist}:
            return wording.lines(f"[Checklist: {checklist['title']}]", *map(_task, checklist["tasks"]))
        case {"sticker": sticker}:
            return f"[Sticker: {sticker['emoji']}]" if "emoji" in sticker else "[Sticker]"
        case {"dice": dice}:
            return f"[Dice {dice['emoji']}: {dice['value']}]"
        case {"game": game}:
            return wording.lines(f"[Game: {game['title']}]", game["description"])
    return ""


def full_name(person: Json) -> str:
    return f"{person['first_name']} {person.get('last_name', '')}".strip()


def _coordinates(location: Json) -> str:
    return f"latitude {location['latitude']}, longitude {location['longitude']}"


def _task(task: Json) -> str:
    return f"- [x] {task['text']}" if task.get("completion_date") else f"- [ ] {task['text']}"
