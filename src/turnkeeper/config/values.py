"""The kinds of value that settings have, as people type them."""

import json
import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    SecretStr,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)
from pydantic_settings import NoDecode

from turnkeeper.core.text import zone


def _items(value: Any) -> Any:
    """A list as people type it: `1, 2,` or `1 2` or `["1", "2"]`."""
    parts = value if isinstance(value, list | tuple) else [value]
    return [item for part in parts for item in re.split(r"""[\s,;"'\[\]]+""", str(part)) if item]


def _paths(value: Any) -> Any:
    """Paths may hold spaces."""
    parts = re.split(r"[,;\n]", value.strip("[] ")) if isinstance(value, str) else value
    return [path for part in parts if (path := str(part).strip(" \"'"))] if isinstance(parts, list | tuple) else parts


def _phrases(value: Any) -> Any:
    """Commands hold spaces and quotes of their own, so only commas and line ends part them."""
    if isinstance(value, str) and value.lstrip().startswith('["'):
        return json.loads(value)
    return (
        [phrase for part in re.split(r"[,\n]", value) if (phrase := part.strip())] if isinstance(value, str) else value
    )


def _chat(value: str) -> str:
    if not re.fullmatch(r"(telegram|discord|slack|web|terminal)(:[\w.-]+){1,2}", value):
        raise ValueError('it must be like "telegram:-1001234", or "telegram:-1001234:7" for a topic or a thread')
    return value


def _zone(value: str) -> str:
    return value and zone(value).key


def _user_id(value: str) -> str:
    if not re.fullmatch(r"[0-9]+", value):
        raise ValueError(f"{value!r} is not a numeric id (the bot tells a stranger theirs)")
    return str(int(value))


def _url(value: str) -> str:
    try:
        return str(TypeAdapter(HttpUrl).validate_python(value)).rstrip("/")
    except ValidationError:
        raise ValueError("it must be an address that begins with http:// or https://") from None


def _hook(value: str) -> str:
    """Its path is served without the token, so it must be no other route's."""
    url = urlsplit(value)
    if re.match(r"/(v1|ui|page|metrics|healthz|readyz|signin)\b", url.path) or not re.fullmatch(r"[\w/.:-]*", url.path):
        raise ValueError("it needs a plain path of its own, such as /telegram")
    return value if url.path else url._replace(path="/telegram").geturl()


def _key(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]*", key := value.get_secret_value().strip()):
        raise ValueError("it holds a space or a special character; copy it again")
    return SecretStr(key)


def _like(pattern: str, words: str) -> AfterValidator:
    def check(value: SecretStr) -> SecretStr:
        if value and not re.fullmatch(pattern, value.get_secret_value()):
            raise ValueError(f"it should be {words}")
        return value

    return AfterValidator(check)


def _slack_id(value: str) -> str:
    if not re.fullmatch(r"[UWCGD][A-Z0-9]{2,}", value):
        raise ValueError(
            f"{value!r} is not an id such as U012AB3CD or C012AB3CD; copy it from the profile or the channel"
        )
    return value


Url = Annotated[str, AfterValidator(_url)]
HookUrl = Annotated[Url, AfterValidator(_hook)]
Key = Annotated[SecretStr, AfterValidator(_key)]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_items)]
UserIds = Annotated[tuple[Annotated[str, AfterValidator(_user_id)], ...], NoDecode, BeforeValidator(_items)]
SlackIds = Annotated[tuple[Annotated[str, AfterValidator(_slack_id)], ...], NoDecode, BeforeValidator(_items)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Lower = BeforeValidator(lambda value: str(value).strip().lower())
Paths = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_paths)]
Phrases = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_phrases)]
Listed = BeforeValidator(_items)
Zone = Annotated[str, AfterValidator(_zone)]
ChatKey = Annotated[str, AfterValidator(_chat)]
Name = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]
TelegramToken = Annotated[Key, _like(r"\d+:[\w-]+", "like 123456:ABC-xyz; copy it again from @BotFather")]
WebhookSecret = Annotated[Key, _like(r"[\w-]{1,256}", "up to 256 letters, digits, _ and -")]
DiscordToken = Annotated[
    Key, _like(r"[\w-]+\.[\w-]+\.[\w-]+", "three parts with dots between, from the app's Bot page")
]
SlackBotToken = Annotated[Key, _like(r"xoxb-\S+", "the Bot User OAuth Token, which begins with xoxb-")]
SlackAppToken = Annotated[Key, _like(r"xapp-\S+", "an App-Level Token, which begins with xapp-")]
DatabaseUrl = Annotated[SecretStr, _like(r"postgres(ql)?(\+psycopg)?://.*", "a URL that begins with postgresql://")]
