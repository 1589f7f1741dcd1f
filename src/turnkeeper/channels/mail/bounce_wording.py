"""Tells from the words of a server's notice whether a mail has failed for good."""

import re

NOTICE_CHARS = 10_000  # of its beginning, where it says what has happened

# Where the notice ends and the mail that it returns begins. That mail's words are ours, and could say anything.
_RETURNED_MAIL = re.compile(
    r"^[ \t>]*+(?:received|return-path|message-id|references|in-reply-to|dkim-signature|mime-version):",
    re.IGNORECASE | re.MULTILINE,
)
_ECHOED_LINE = re.compile(r"^[ \t]*+(?:>|subject:|the subject of).*+", re.IGNORECASE | re.MULTILINE)
_CODE = re.compile(r"(?<![\w.-])5\.[0-7]\.[0-9]{1,3}(?!\.?\w)")
_FAILED = re.compile(
    r"undeliver|non-?deliver|returned mail|returning (?:message )?to sender|failure notice|failure delivery"
    r"|(?:delivery|mail) (?:has )?(?:fail|error|problem)|failed (?:mail|permanently)|permanent(?: \w++)? (?:error|fail)"
    r"|(?:not|n't|unable to|n't able to) (?:be )?deliver|did not reach|(?:was|automatically) rejected"
    r"|user unknown|unknown user|no such user"
    rf"|\(failure\)|{_CODE.pattern}|(?<![\w.-])55[0-4][ -]"
)
_STILL_TRYING = re.compile(
    r"\bdelayed|\(delay\)|postponed|not yet been delivered|not been delivered yet|(?:only|just) a warning"
    r"|warning (?:message )?only|(?:will|still) (?:be |being )?retr|(?:will|to) (?:keep|continue) (?:trying|to)"
    r"|attempts will continue|(?:not|no) need to re-?send"
)
_AWAY = re.compile(r"out of (?:the )?office|auto(?:matic|mated)?[ -]?(?:reply|response):|on (?:vacation|holiday|leave)")


def notice_in(text: str) -> str:
    """Returns the server's own words, without the mail that it returns and the lines that repeat some of it."""
    return _ECHOED_LINE.sub("", _RETURNED_MAIL.split(text[:NOTICE_CHARS], maxsplit=1)[0])


def says_failed(words: str) -> bool:
    return bool(_FAILED.search(_plain(words)))


def says_otherwise(words: str) -> bool:
    """Tells whether they say that the server is still trying, or that a person is away."""
    return bool(_STILL_TRYING.search(plain := _plain(words)) or _AWAY.search(plain))


def status_code(notice: str) -> str:
    """Returns the first code of a permanent failure (RFC 3463), or nothing."""
    return found[0] if (found := _CODE.search(notice)) else ""


def _plain(words: str) -> str:
    return " ".join(words.lower().split())
