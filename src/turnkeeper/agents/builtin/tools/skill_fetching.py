"""Downloads skills from a git repository, or as an archive."""

import asyncio
import os
import re
import shutil
import signal
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

from turnkeeper.agents.builtin.skills import bundles
from turnkeeper.agents.builtin.skills.reading import FILE
from turnkeeper.agents.builtin.tools.base import ToolError
from turnkeeper.core.text import one_line
from turnkeeper.plumbing.addresses import Guard

GIT_S = 120
REPOSITORY_BYTES = 500 * 2**20

_REMOTE = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_ARCHIVE = re.compile(r"\.(zip|skill|tar|tgz|tar\.(gz|bz2|xz)|md)$", re.IGNORECASE)
# The page of a folder or a file, as GitHub, GitLab and Forgejo write it.
_PAGE = re.compile(
    r"(?P<repository>https?://[^/]+/[^/]+/.+?)(?P<gitlab>/-)?/(tree|blob|src/(branch|tag|commit))"
    r"/(?P<revision>[^/?#]+)/?(?P<folder>[^?#]*).*"
)
_CERTIFICATES = re.compile(r"PATH|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH)")


@dataclass(frozen=True)
class Remote:
    address: str
    is_git: bool
    revision: str = "HEAD"
    folder: str = ""

    @property
    def name(self) -> str:
        """The name of a skill that lies at the top and gives itself none."""
        path = PurePosixPath(urlsplit(self.address).path)
        return path.parent.name if path.name == FILE else path.name


def remote(source: str) -> Remote | None:
    """Returns what an address stands for, or None if the source is a path."""
    if not _REMOTE.match(source):
        return None
    if page := _PAGE.fullmatch(source):
        repository = page["repository"].removesuffix(".git") + ".git" if page["gitlab"] else page["repository"]
        folder = unquote(page["folder"]).removesuffix(FILE).strip("/")
        return Remote(repository, is_git=True, revision=unquote(page["revision"]), folder=folder)
    address, _, folder = source.partition("?tab=")[0].partition("#")  # as in the address of a README on GitHub
    if source.startswith("http") and ("?" in address or _ARCHIVE.search(address)):
        return Remote(address, is_git=False)
    return Remote(address.rstrip("/"), is_git=True, folder="" if folder == "readme" else folder.strip("/"))


async def for_operator(source: Remote, *, in_terminal: bool = True) -> bytes:
    """Returns an archive. It may come from any address, and git has the user's own settings and sign-ins."""
    if not source.is_git:
        return await _download(source, ["*"])
    if in_terminal:
        return await _from_git(source, os.environ)
    return await _from_git(source, {**os.environ, "GIT_TERMINAL_PROMPT": "0"}, apart=True)  # nobody would answer


async def for_agent(source: Remote, allow: Sequence[str], environment: Mapping[str, str]) -> bytes:
    """Returns an archive, from an address that `web_fetch` could reach too. Git has none of the user's sign-ins."""
    from turnkeeper.agents.builtin.tools.download import host_of

    if not source.is_git:
        return await _download(source, allow)
    guard, host, parts = Guard(allow), host_of(source.address), urlsplit(source.address)
    if parts.netloc.lower() not in (host, f"{host}:{parts.port}"):  # git might read another host out of it
        raise ToolError("a repository's address must have a plain host, with no user or password")
    options = ["-c", "http.followRedirects=false"]
    env = {name: value for name, value in environment.items() if _CERTIFICATES.fullmatch(name)}
    if guard.trusts(host):
        env |= {name: value for name, value in environment.items() if name.lower().endswith("_proxy")}
    else:
        port = parts.port or (443 if parts.scheme == "https" else 80)
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        numbers = [str(one[4][0]) for one in found]
        if not all(map(guard.permits, numbers)):
            raise ToolError(guard.refusal(host))
        # Git must not look the name up again, since a second answer could differ.
        pinned = ",".join(f"[{number}]" if ":" in number else number for number in numbers)
        options += ["-c", f"http.curloptResolve={host}:{port}:{pinned}"]
    env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "http:https"}
    return await _from_git(source, env, options, anonymous=True, apart=True)


async def _download(source: Remote, allow: Sequence[str]) -> bytes:
    from turnkeeper.agents.builtin.tools.download import get

    reply = await get(source.address, allow)
    if reply.status >= 300:
        raise ToolError(f"{reply.url.host} answered HTTP {reply.status}")
    return reply.body


async def _from_git(
    source: Remote,
    environment: Mapping[str, str],
    options: Sequence[str] = (),
    *,
    anonymous: bool = False,
    apart: bool = False,
) -> bytes:
    """Returns one commit as a tar file. Nothing is checked out, so no hook, filter or link comes into play."""
    if not shutil.which("git"):
        raise ToolError("git is not installed. Install it, or give the address of a zip file")
    with TemporaryDirectory(prefix="turnkeeper-skill-") as scratch:
        env = {**environment, "GIT_DIR": scratch, "GIT_LITERAL_PATHSPECS": "1"}
        if anonymous:
            env["HOME"] = scratch
        wanted = [source.folder] if source.folder else []
        try:
            async with asyncio.timeout(GIT_S):
                await _git(["init", "-q", "--bare", "--template="], env)
                fetch = ["fetch", "-q", "--depth=1", "--no-tags", "--keep", "--", source.address, source.revision]
                await _git([*options, *fetch], env, apart=apart)
                return await _git(["archive", "--worktree-attributes", "FETCH_HEAD", "--", *wanted], env)
        except TimeoutError:
            raise ToolError(f"the repository did not arrive within {GIT_S} s") from None


async def _git(words: Sequence[str], env: Mapping[str, str], *, apart: bool = False) -> bytes:
    """Returns git's output, or enough of it to show that it is too long. `apart` keeps it from the terminal."""
    bounded = f'ulimit -f {REPOSITORY_BYTES // 512}; exec git "$@"'  # in blocks of 512 bytes
    errors = Path(env["GIT_DIR"], "errors.txt")
    with errors.open("wb") as to_errors:
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", bounded, "git", *words),
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=to_errors,
            env=env,
            start_new_session=apart,
        )
    assert process.stdout
    try:
        return await process.stdout.readexactly(bundles.TAR_BYTES + 1)
    except asyncio.IncompleteReadError as whole:
        if await process.wait():
            raise ToolError(_why_git_failed(errors)) from None
        return whole.partial
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                (os.killpg if apart else os.kill)(process.pid, signal.SIGKILL)
            await process.communicate()


def _why_git_failed(errors: Path) -> str:
    """Git does not say that it was ended for a file's size, but it leaves that file behind."""
    if any(pack.stat().st_size >= REPOSITORY_BYTES for pack in errors.parent.glob("objects/pack/*")):
        return f"the repository is larger than {REPOSITORY_BYTES >> 20} MB. Give the skill's folder or a zip file of it"
    return f"git failed: {one_line(errors.read_text(errors='replace')[-2000:], 400)}"
