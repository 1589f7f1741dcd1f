"""Reads what a Discord post shows besides its text and its files: embeds, components, a poll and stickers."""

from collections.abc import Iterator, Sequence
from mimetypes import guess_type
from urllib.parse import urlsplit

from turnkeeper.channels.discord.api import Json
from turnkeeper.core import wording
from turnkeeper.core.channel import Attachment


def description(post: Json) -> str:
    stickers = (f"[Sticker: {sticker['name']}]" for sticker in post.get("sticker_items", ()))
    poll = _poll(post["poll"]) if post.get("poll") else ""
    return wording.lines(
        *map(_embed, post.get("embeds", ())), *_components(post.get("components", ())), poll, *stickers
    )


def pictures(post: Json) -> Iterator[Attachment]:
    """Yields the embeds' pictures, by the address of Discord's own copy."""
    for embed in post.get("embeds", ()):
        # A link to a picture has it as its thumbnail.
        picture = embed.get("thumbnail" if embed.get("type") == "image" else "image", {})
        if address := picture.get("proxy_url"):
            name = urlsplit(address).path.rpartition("/")[2]
            yield Attachment(address, name, picture.get("content_type") or guess_type(name)[0] or "image/jpeg")


def _embed(embed: Json) -> str:
    title = wording.link(embed.get("title", ""), embed["url"]) if embed.get("url") else embed.get("title")
    fields = (f"{field['name']}: {field['value']}" for field in embed.get("fields", ()))
    author = embed.get("author", {}).get("name")
    footer = embed.get("footer", {}).get("text")
    return wording.lines(
        "[Embed]", wording.quotation(wording.lines(author, title, embed.get("description"), *fields, footer))
    )


def _components(components: Sequence[Json]) -> Iterator[str]:
    """Yields the components' texts. An app may lay its whole post out in them, and leave its text empty."""
    for component in components:
        match component:
            case {"content": str(text)}:
                yield text
            case {"url": str(address)}:
                yield wording.link(component.get("label", ""), address)
            case {"media": {"url": address}} | {"file": {"url": address}}:
                yield f"[File: {address}]"
        yield from _components([*component.get("components", ()), *component.get("items", ())])
        if "accessory" in component:
            yield from _components([component["accessory"]])


def _poll(poll: Json) -> str:
    votes = {count["id"]: count["count"] for count in (poll.get("results") or {}).get("answer_counts", ())}
    options = [(_label(answer["poll_media"]), votes.get(answer["answer_id"], 0)) for answer in poll["answers"]]
    return wording.poll(_label(poll["question"]), options)


def _label(media: Json) -> str:
    return " ".join(filter(None, ((media.get("emoji") or {}).get("name"), media.get("text"))))
