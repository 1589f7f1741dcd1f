"""Reads and writes `.env` and config.toml: one writer at a time, each file whole, and only after a trial."""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from turnkeeper.config import drafts
from turnkeeper.config.dotenv_text import BOM
from turnkeeper.config.home import prepare
from turnkeeper.config.refusal import Refused
from turnkeeper.config.settings import home
from turnkeeper.core.errors import SetupError

LOCK_S = 30  # for which a writer waits for another


class SettingsFile:
    """A file of settings. Change its `text`, and then `save` it, or both of the home folder's with `Files.save`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.gets_secret = False  # set it with a new secret, which is never put into a file that everyone can read
        self._saved = self._read()
        try:
            self.text = self._saved.decode().removeprefix(BOM)
        except UnicodeError:
            raise SetupError(f"Cannot read {self.path}: it is not UTF-8. Save it as UTF-8.") from None

    @property
    def is_changed(self) -> bool:
        return self._bytes() != self._saved

    def save(self) -> None:
        """Replaces the file, or makes it with its folder. The caller holds `lock`."""
        with self.explaining(), ExitStack() as stack:
            self.path.resolve().parent.mkdir(parents=True, exist_ok=True)
            draft = self.write_draft(stack)
            self.check_untouched()
            draft.replace(self.path.resolve())

    def write_draft(self, stack: ExitStack, *, as_it_was: bool = False) -> Path:
        """Returns a copy with the new text, on the same disk, which lasts as long as the stack."""
        target = self.path.resolve()  # a link stays a link
        with self.explaining():
            draft = Path(stack.enter_context(TemporaryDirectory(prefix=".draft-", dir=target.parent))) / "draft"
            with draft.open("wb") as stream:
                stream.write(self._saved if as_it_was else self._bytes())
                stream.flush()
                os.fsync(stream.fileno())
            self._give_rights(draft)
        return draft

    def check_untouched(self) -> None:
        """Refuses if the file has changed since it was read. A text editor does not take our lock."""
        if self._read() != self._saved:
            raise Refused(f"{self.path} was changed by something else just now. Try again.")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Refused(f"Cannot write {self.path}: {error.strerror}. Check its folder and its disk.") from None

    def _give_rights(self, draft: Path) -> None:
        mode = 0o600
        if self.path.exists():
            was = self.path.stat()
            with suppress(OSError):  # only root can give a file away
                os.chown(draft, was.st_uid, was.st_gid)
            if not (self.gets_secret and was.st_mode & stat.S_IROTH):
                mode = stat.S_IMODE(was.st_mode)
        draft.chmod(mode)

    def _bytes(self) -> bytes:
        bom = BOM if self._saved.startswith(BOM.encode()) else ""
        return (bom + self.text).encode(errors="replace")

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes() if self.path.exists() else b""
        except OSError as error:
            raise SetupError(f"Cannot read {self.path}: {error.strerror}. Make it a readable file.") from None


class Files:
    """Both files, as they are now. A writer gets them from `locked`."""

    def __init__(self) -> None:
        self.dotenv = SettingsFile(home() / ".env")
        self.toml = SettingsFile(home() / "config.toml")

    @property
    def changed(self) -> list[SettingsFile]:
        return [file for file in (self.dotenv, self.toml) if file.is_changed]

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Has its body read the settings from the changed texts. Nothing is saved."""
        prepare()
        with ExitStack() as stack, drafts.trying({file.path: file.write_draft(stack) for file in self.changed}):
            yield

    def save(self) -> None:
        """Replaces the files that have changed. If the second cannot be replaced, the first is put back."""
        with ExitStack() as stack, ExitStack() as undoing:
            ready = [(file, file.write_draft(stack)) for file in self.changed]
            for file in (self.dotenv, self.toml):
                file.check_untouched()
            for file, draft in ready:
                earlier = file.write_draft(stack, as_it_was=True) if file is not ready[-1][0] else None
                with file.explaining():
                    draft.replace(file.path.resolve())
                if earlier:
                    undoing.callback(earlier.replace, file.path.resolve())
            undoing.pop_all()


@contextmanager
def locked() -> Iterator[Files]:
    """Gives the files to one writer at a time, of whatever thread or process."""
    with lock():
        yield Files()


@contextmanager
def lock() -> Iterator[None]:
    """Keeps other writers out. The lock is on the home folder itself, since a save replaces the files."""
    folder = os.open(prepare(), os.O_RDONLY)
    try:
        deadline = time.monotonic() + LOCK_S
        while not _take(folder):
            if time.monotonic() >= deadline:
                raise Refused(f"Another change of the settings has not ended within {LOCK_S} s. Try again.")
            time.sleep(0.02)
        yield
    finally:
        os.close(folder)


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
