"""Any answer, on each channel: it fits, all of it is there in order, it is well formed, and none of it acts."""

import itertools
import re
from email import message_from_bytes, policy
from html import escape
from html.parser import HTMLParser
from urllib.parse import unquote

from markdown_it import MarkdownIt

from tests.channels.contract import slack as slack_api
from tests.fuzz.target import Parser, Target, as_text
from turnkeeper.agents.media import spoken_text
from turnkeeper.channels import MARKDOWN, REPEAT_LABEL, terminal
from turnkeeper.channels.discord import render as discord
from turnkeeper.channels.mail import writing
from turnkeeper.channels.matrix import render as matrix
from turnkeeper.channels.matrix.api import as_bytes as event_bytes
from turnkeeper.channels.slack import render as slack
from turnkeeper.channels.telegram import render as telegram
from turnkeeper.channels.whatsapp import render as whatsapp
from turnkeeper.core.channel import Address, Chunk
from turnkeeper.core.emphasis import PAD
from turnkeeper.core.remote_images import defused
from turnkeeper.core.text import FORMATTED_CHARS
from turnkeeper.server import maths
from turnkeeper.server.markdown import html

WORD = "¤"  # each becomes a letter that occurs only once, so that no cut can hide its loss
MARKS = [*"*_`~|<>[]()#\\$&!-=:^\t", "**", "__", "~~", "||", "```", "````", "$$", "&amp;", "&#0;", "\r\n", "\n    "]
BLOCKS = ["\n> ", "\n- ", "\n1. ", "\n# ", "\n```\n", "\n```py\n", "\n~~~", "\n---\n", "\n- [x] ", "\n[¤]: ", "[^¤]"]
TABLES = ["\n\n|¤|¤|\n|-|-|\n", "\n\n¤|¤\n-|-\n", "|¤|¤|¤|\n"]
LINKS = ["[¤](https://a.test/¤)", '[¤](https://a.test "¤")', "![¤](https://a.test/¤)", "](", "https://a.test/", "[](¤)"]
ACTIVE = ["@everyone", "<@U1>", "<!here>", "[¤](tg://user?id=1)", "[¤](javascript:¤)", "<script>", "<b onclick=¤>"]

_LETTER = re.compile("[\u4e00-\u9fff]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ANY_CLIENT = MarkdownIt("commonmark").enable("table")


def written(data):
    """Returns the input as an answer whose words are numbered."""
    letters = itertools.chain(map(chr, range(0x4E00, 0xA000)), itertools.repeat("x"))
    text = re.sub(r"(?i)%(?=e[4-9])|&#(?=x0*[4-9][0-9a-f]{3}|0*[1-4]\d{4})", " ", as_text(data))  # no encoded ones
    return re.sub(f"{WORD}|{_LETTER.pattern}", lambda _: next(letters), text)


def in_order(shown, targets, text, *, once=False):
    """A link's target is beside its text, not in it."""
    seen = _LETTER.findall(shown)
    assert {*seen, *_LETTER.findall(unquote(" ".join([shown, *targets])))} == set(_LETTER.findall(text))
    assert (seen if once else list(dict.fromkeys(seen))) == sorted(set(seen))


def bare(text):
    """Returns the text without its spaces, and without the noncharacter that a renderer may take for its own."""
    return "".join(text.split()).replace(PAD, "")


def units(text):
    return len(text.encode("utf-16-le")) // 2


def joined(chunks):
    return "".join(chunk.text for chunk in chunks)


def both_forms(channel, text):
    plain, marked = channel.render(text, markdown=False), channel.render(text, markdown=True)
    assert bool(bare(text)) <= bool(plain) == bool(marked) <= bool(text.strip())
    assert all(chunk.text.strip() for chunk in plain + marked)
    return plain, marked


class Page(HTMLParser):
    """Reads HTML, in which each element must be known and closed, and nothing may run or be loaded."""

    TAGS = "p br hr h1 h2 h3 h4 h5 h6 a em strong s code pre span blockquote ul ol li table thead tbody tr th td input"
    ATTRIBUTES = ("href", "target", "rel", "class", "start", "title", "type", "checked", "disabled")

    def __init__(self, source, *, styled=False):
        super().__init__()
        self.values, self._texts, self._open, self._styled = [], [], [], styled
        self.feed(source)
        self.close()
        assert not self._open
        self.text = "".join(self._texts)

    def handle_starttag(self, tag, attributes):
        assert tag in self.TAGS.split() or tag in maths.TAGS
        for name, value in attributes:
            is_a_style = self._styled and name == "style" and "(" not in value
            assert name in self.ATTRIBUTES or is_a_style or (tag in maths.TAGS and name in maths.ATTRIBUTES)
            assert name != "href" or re.match("(?i)https?:|mailto:|$", value)
            self.values.append(value)
        if tag not in ("br", "hr", "input"):
            self._open.append(tag)

    def handle_endtag(self, tag):
        assert tag in ("br", "hr", "input") or self._open.pop() == tag

    def handle_data(self, data):
        self._texts.append(data)


def on_telegram(data):
    plain, marked = both_forms(telegram, text := written(data))
    for chunk in plain + marked:
        assert units(f"{chunk.text} …{REPEAT_LABEL}") <= 4096
        assert len(chunk.markup) <= 100
        edges = set(itertools.accumulate(map(units, chunk.text), initial=0)) if chunk.markup else ()
        for entity in chunk.markup:
            assert entity["length"] > 0
            assert {entity["offset"], entity["offset"] + entity["length"]} <= edges
            assert not re.search("mention|emoji|time", entity["type"])
            assert re.match("https?://", entity.get("url", "http://"))
    assert not any(chunk.markup for chunk in plain)
    assert bare(joined(plain)) == bare(text)
    targets = [entity.get("url", "") + entity.get("language", "") for chunk in marked for entity in chunk.markup]
    in_order(joined(marked), targets, text, once=True)


def on_discord(data):
    plain, marked = both_forms(discord, text := written(data))
    for chunk in plain + marked:
        assert units(discord.content(Chunk(chunk.text, partial=True), repeat=True)) <= 2000
        assert chunk.text.count("```") % 2 == 0
    for chunk in plain:
        unescaped = re.sub(r"\\.|https?://[^\s<>`*|\\]+", "x", chunk.text)
        assert not re.search(r"[\\*`|<]", unescaped)
    assert bare("".join(re.sub(r"\\(.)", r"\1", chunk.text) for chunk in plain)) == bare(text)
    in_order(joined(marked), [], text, once=True)


def on_slack(data):
    plain, marked = both_forms(slack, text := written(data))
    for chunk, formless in itertools.product(plain + marked, (False, True)):
        fields = slack.fields(Chunk(chunk.text, chunk.markup, partial=True), repeat=True, plain=formless)
        slack_api.validate(fields["blocks"])
        assert len(fields["text"].encode()) < 4000
        assert not slack_api.pings(fields)
    blocks = [block for chunk in marked for block in slack.fields(chunk)["blocks"]]
    targets = [node["url"] for node in slack_api.walk(blocks) if "url" in node]
    assert all(re.match("https?://|mailto:", url) for url in targets)
    in_order("".join(map(slack_api.shown, blocks)), targets, text)
    assert bare("".join(slack_api.shown(slack.fields(chunk)["blocks"][0]) for chunk in plain)) == bare(text)


def on_matrix(data):
    plain, marked = both_forms(matrix, text := written(data))
    for chunk in plain + marked:
        event = matrix.edit("$" + "e" * 43, Chunk(chunk.text, chunk.markup, partial=True))
        assert len(event_bytes(event)) * 4 / 3 < 64_000  # as it is once encrypted
        assert not re.search(r"(?i)@room\b", event["m.new_content"]["body"])
    assert not any(chunk.markup for chunk in plain)
    assert bare(joined(plain)) == bare(text)
    in_order(joined(marked), [], text)  # a table's heading is repeated in each of its posts
    pages = [Page(chunk.markup[0]["html"] if chunk.markup else escape(chunk.text), styled=True) for chunk in marked]
    in_order("".join(page.text for page in pages), [value for page in pages for value in page.values], text)


def on_whatsapp(data):
    plain, marked = both_forms(whatsapp, text := written(data))
    for chunk in plain + marked:
        assert units(whatsapp.body(chunk, repeat=True)) <= 4096
    assert bare(joined(plain)).replace(whatsapp.JOINER, "") == bare(text).replace(whatsapp.JOINER, "")
    in_order(joined(marked), [], text)


def by_mail(data):
    text = written(data)
    sent = writing.mail("bot@a.test", Address("mail", "bot", "al@b.test"), Chunk(text, MARKDOWN), [], repeat=False)
    assert sent.isascii()
    assert max(map(len, sent.split(b"\r\n"))) <= 998
    mail = message_from_bytes(sent, policy=policy.default)
    assert len(mail.keys()) == len(set(mail.keys())) == 9
    as_written, formatted = (part.get_content() for part in mail.iter_parts())
    assert bare(as_written) == bare(text.replace("\0", ""))
    page = Page(formatted.partition('dir="auto">')[2].rpartition("</body>")[0], styled=True)
    in_order(page.text, page.values, text)


def on_the_page(data):
    page = Page(html(text := written(data)) or escape(text))
    in_order(page.text, page.values, text)


def in_a_terminal(data):
    text = written(data)
    shown = "".join(segment.text for segment in terminal._console().render(terminal._markdown(_CONTROL.sub("", text))))
    assert not _CONTROL.search(shown)
    assert set(_LETTER.findall(shown + unquote(re.sub(r"\s", "", shown)))) == set(_LETTER.findall(text))


def read_aloud(data):
    said, _ = spoken_text.words(text := written(data))
    assert len(said) <= spoken_text.INPUT_CHARS
    assert set(_LETTER.findall(said)) <= set(_LETTER.findall(text))


def for_a_client(data):
    """An API client or an editor gets the same text however it streams, and finds no image in it."""
    text = written(data)
    whole = defused("", text)
    step = len(text) // 7 + 1
    assert "".join(defused(text[:at], text[at : at + step]) for at in range(0, len(text), step)) == whole
    assert re.sub(r"[\\ ]", "", whole) == re.sub(r"[\\ ]", "", text)
    if len(text) < 2000:  # the judge has no bound on its own work
        assert not re.search(r"(?i)<img(\s[^<>]*)?\ssrc\s*=\s*[\"']?https?:", _ANY_CLIENT.render(whole))


SEEDS = [
    "# ¤\n\n**¤** *¤* ~~¤~~ `¤` __¤__ ||¤|| 2*3*4 List<int> 🙂 @room <!here>\n¤  \n¤<br>¤\n\n---\n\n¤\n===",
    "- ¤\n  1. ¤\n\n     ¤\n- [x] ¤\n\n7) ¤\n\n> ¤\n> > - ¤\n\n```py\n¤ = '``¤'\n```\n\n    ¤\n\n~~~ ¤\n¤",
    "| ¤ | `¤|¤` |\n|:-|-:|\n| [¤](https://a.test/¤) | $¤|¤$ | ¤ |\n\n¤\uff1a**¤\uff1a**¤",
    '[*¤*](https://a.test/é "¤") ![¤](https://a.test/¤) <https://a.test/%20> www.a.test [¤](¤)\n\n[¤]: https://a.test',
    "$x^2$ \\(\\frac{¤}{2}\\) \\[a=b\\]\n\n$$\n\\begin{array}{l|r}a&b\\\\c&d\\end{array}\n$$\n<img src=https://a.test>",
]
ONCE_LOST = ['[¤](https://a.test "¤")', "[](¤)", "```", "|¤|\n|-|\n|`¤|¤`|", "[¤]: ¤", "```¤ ¤\n¤", ">" * 120 + "¤"]
_SLOW_CODE = "```c\na" + " " * 19_000 + "!"
_TERMINAL_ONCE_FAILED = [
    _SLOW_CODE,
    *ONCE_LOST,
    "<https://a.test/%1b[2J>",
    "![<https://a.test/%1b>]()",
    f"|a|b|\n|-|-|\n|{'a' * 99}¤|b|",
]
_RARE = [
    "<https://a.test/",
    "%1b",
    "&#13;",
    "mailto:",
    "www.",
    "\\(",
    "\\)",
    "\\[",
    "\\]",
    "<br>",
    " src=",
    "<img",
    "![",
]
_ODD = [
    *"\0\x1b\x0b\x85\xa0\u2028\u200b\u0301\ufdd0\ufdd6\uff1a🙂İ\r",
    "\n```c\n",
    "\n```js\n",
    "\n```sh\n",
    "\n```html\n",
    "@room",
]

TARGET = Target(
    sources=[
        *(f"channels/{name}/render" for name in ("telegram", "discord", "slack", "matrix", "whatsapp", "mail")),
        *("channels/telegram/cost", "channels/slack/markdown", "channels/whatsapp/markdown", "channels/mail/writing"),
        *("channels/__init__", "channels/terminal", "server/markdown", "server/maths", "agents/media/spoken_text"),
        *("plumbing/mending", "core/emphasis", "core/remote_images", "core/text"),
    ],
    words=[WORD, f" {WORD} ", " ", "\n", "\n\n", *MARKS, *BLOCKS, *TABLES, *LINKS, *ACTIVE, *_RARE, *_ODD],
    parsers=[
        Parser(on_telegram, FORMATTED_CHARS, SEEDS),
        Parser(on_discord, FORMATTED_CHARS, SEEDS),
        Parser(on_slack, FORMATTED_CHARS, SEEDS, ["\x1b" * 4000]),
        Parser(on_matrix, FORMATTED_CHARS, SEEDS),
        Parser(on_whatsapp, FORMATTED_CHARS, SEEDS),
        Parser(by_mail, FORMATTED_CHARS, SEEDS),
        Parser(on_the_page, FORMATTED_CHARS, SEEDS, [_SLOW_CODE]),
        Parser(in_a_terminal, FORMATTED_CHARS, SEEDS, _TERMINAL_ONCE_FAILED),
        Parser(read_aloud, FORMATTED_CHARS, SEEDS),
        Parser(for_a_client, 250_000, SEEDS, ["![\n" + "`" * 250_000 + "a`"]),
    ],
)
