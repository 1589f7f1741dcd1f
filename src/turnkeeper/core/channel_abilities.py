"""Lists what a channel may be able to do beyond `Channel`. The engine does without each ability that is missing."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol, runtime_checkable

from turnkeeper.core.ability import Ability
from turnkeeper.core.channel import (
    Address,
    Attachment,
    Channel,
    Chunk,
    Incoming,
    Missed,
    OverheardPost,
    PlacesToRead,
    Rate,
    SavedValues,
)
from turnkeeper.core.states import State

# Receiving


@runtime_checkable
class HasWebhook(Ability, Protocol):
    hook_url: str  # where the platform posts its updates; empty if it does not

    async def hook(self, headers: Mapping[str, str], body: Callable[[], Awaitable[bytes]]) -> int:
        """Takes one post from the platform, and returns the HTTP status. It checks the platform's own secret."""


@runtime_checkable
class SupportsDownload(Ability, Protocol):
    async def download(self, attachment: Attachment) -> bytes: ...


@runtime_checkable
class NamesQuotesOnly(Ability, Protocol):
    names_quotes_only: bool  # a reply comes with `reply_to` alone, so the engine finds the quoted post in its rows


@runtime_checkable
class ReadsThreads(Ability, Protocol):
    async def earlier(self, address: Address, before: str, limit: int) -> Sequence[OverheardPost]:
        """Returns the post that began a thread, and the latest posts before that one, oldest first."""


@runtime_checkable
class HasHistory(ReadsThreads, Protocol):
    """The platform keeps a history. Each call may raise a `SendError`."""

    async def places(self, latest: Sequence[Address], older: Sequence[Address], since: float) -> PlacesToRead:
        """Returns where something may have been said since then, among the known places and any new ones."""

    async def missed(self, address: Address, since: float) -> Missed:
        """Returns the posts there since then, as they would have been admitted."""


@runtime_checkable
class CanReplay(Ability, Protocol):
    async def translate(self, update: bytes) -> Sequence[Incoming]:
        """Tries again to translate an update that this channel set aside."""


@runtime_checkable
class ReadsSavedValues(Ability, Protocol):
    def read_from(self, saved: SavedValues) -> None:
        """Is called on every node, before the channel listens or sends there."""


# Who may write


@runtime_checkable
class IgnoresStrangers(Ability, Protocol):
    ignores_strangers: bool  # whoever is not let in gets no reply at all, and nothing of theirs is stored


@runtime_checkable
class ConfirmsByCode(Ability, Protocol):
    confirms_by_code: bool  # a sender could be forged, so an approval or a like command needs a code that we sent them


@runtime_checkable
class LimitsSenders(Ability, Protocol):
    sender_rates: Sequence[Rate]  # past any of them, a sender is taken for a program that answers whatever we send
    # And so after this many messages in a row, however slow, that reply to no post of ours, or are in one thread and
    # hold no command.
    most_in_a_row: int


@runtime_checkable
class ChatIdIsUserId(Ability, Protocol):
    chat_id_is_user_id: bool  # so a person's private chat is known before they have written


@runtime_checkable
class HasOneUser(Ability, Protocol):
    user_id: str  # every chat is a private one of this person, who is an admin


# What can be shown


@runtime_checkable
class SupportsEdit(Ability, Protocol):
    """The channel can change and remove its posts, and so gets previews. Both calls can be repeated safely."""

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None: ...

    async def delete(self, address: Address, platform_id: str) -> None: ...


@runtime_checkable
class SupportsTyping(Ability, Protocol):
    async def typing(self, address: Address) -> None:
        """Shows that the bot is typing, for about five seconds."""


@runtime_checkable
class SupportsReceipts(Ability, Protocol):
    async def receipt(self, address: Address, platform_id: str, state: State | None) -> None:
        """Marks a person's message with its state. None, or a state that has no mark, takes the mark away."""


@runtime_checkable
class SupportsUpload(Ability, Protocol):
    async def upload(self, address: Address, chunk: Chunk, data: bytes, *, repeat: bool) -> str:
        """Sends a file, as `send` does a text. A channel that cannot is sent the chunk's text."""


@runtime_checkable
class SupportsVoice(Ability, Protocol):
    async def send_voice(self, address: Address, chunk: Chunk, data: bytes) -> str:
        """Sends audio as a voice message, or as a file if that is refused. A channel that cannot gets `upload`."""


@runtime_checkable
class ShowsButtons(Ability, Protocol):
    button_bytes: int  # the longest command that a button can stand for


@runtime_checkable
class RespellsCommands(Ability, Protocol):
    """The platform does not pass on a command that begins with a slash."""

    def respell_commands(self, notice: str) -> str:
        """Returns one of the gateway's notices, with the commands in it as they must be typed there."""


@runtime_checkable
class TakesWholeAnswers(Ability, Protocol):
    """An answer is one post: what the agent said on its way, its files, its last words, and the line about its tools.

    None of that is sent while the turn runs. Such a channel must not have `SupportsEdit`, which brings previews.
    """

    def fits(self, whole: Chunk, file_bytes: int) -> bool:
        """Tells whether one post can hold all of `whole.parts`. What does not fit goes in the next post."""

    async def send_whole(self, address: Address, whole: Chunk, files: Sequence[bytes], *, repeat: bool) -> str:
        """Sends a chunk that has `parts`, as `send` does any other. `files` are the bytes of `whole.files`."""


@runtime_checkable
class NamesWhatItAnswers(Ability, Protocol):
    names_what_it_answers: bool  # a post has to say which message it replies to, so it is given `Chunk.replies_to`


# Sending once, and at the platform's pace


@runtime_checkable
class ConnectsToSend(Ability, Protocol):
    def connection(self) -> AbstractAsyncContextManager[Channel]:
        """Connects, and yields a channel for one send on that connection. If it cannot, that send raises.

        A delivery is in flight only once this is done, so a crash during a slow login leaves nothing in doubt.
        """


@runtime_checkable
class CanFindSent(Ability, Protocol):
    async def find(self, address: Address, chunk: Chunk, since: float) -> str | None:
        """Looks for the post that a send since then made, after its response was lost.

        Returns the post's id, or None if a resend cannot repeat it. Raises `OutcomeUnknown` if it cannot tell, and
        then the resend is labelled.
        """


@runtime_checkable
class TakesEachKeyOnce(Ability, Protocol):
    takes_each_key_once: bool  # the platform ignores a second post with the same `Chunk.key`, so a resend is harmless


@runtime_checkable
class RateLimited(Ability, Protocol):
    account_rate: Rate
    hint_rate: Rate  # for receipts, typing and interim edits together

    def chat_rate(self, address: Address) -> Rate: ...


@runtime_checkable
class LimitsEdits(Ability, Protocol):
    """Edits and deletions each have a rate for the whole account, beside those of `RateLimited`."""

    edit_rate: Rate
    delete_rate: Rate


@runtime_checkable
class LimitsUploads(Ability, Protocol):
    upload_rate: Rate  # for the whole account's files, beside the rates of `RateLimited`


@runtime_checkable
class CountsHintsApart(Ability, Protocol):
    counts_hints_apart: bool  # typing and receipts have only `hint_rate`, and take no place from the account's posts


# Clients and nodes


@runtime_checkable
class OnlyReplies(Ability, Protocol):
    only_replies: bool  # nobody is there to see what is sent later


@runtime_checkable
class AwaitsJobs(Ability, Protocol):
    awaits_jobs: bool  # its client may leave once a turn has ended, so a turn stays open for the jobs that it began


@runtime_checkable
class WatchesRows(Ability, Protocol):
    def changed(self, address: Address) -> None:
        """Is called when the conversation's rows may have changed."""


@runtime_checkable
class SharedAccount(Ability, Protocol):
    """Several processes serve this account at once, each its own conversations."""

    def drives(self, address: Address) -> bool:
        """Tells whether this process serves that conversation."""


@runtime_checkable
class SendsWhereItListens(Ability, Protocol):
    sends_where_it_listens: bool  # only one process may use its keys, so the listening node has all its conversations
