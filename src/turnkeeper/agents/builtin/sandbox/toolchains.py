"""Lists the system's and the toolchains' folders, which a confined command may read. None should hold a secret."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

# Not all of /etc, where a service's keys are often kept.
_IN_ETC = re.compile(
    r"alternatives|ca-certificates|fonts|gai\.conf|group|hosts|java(-.*)?|ld\.so\..*|localtime|magic|maven|mime\.types"
    r"|nsswitch\.conf|os-release|passwd|perl|protocols|python3.*|resolv\.conf|services|terminfo|timezone|R|texmf"
)
_SYSTEM = (
    *("/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/run/current-system/sw"),
    *("/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf"),
    # macOS. /System as a whole would take in /System/Volumes/Data, which is every user's files.
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Applications/Xcode.app"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select"),
)
_PREFIXES = ("/usr", "/usr/local", "/opt/homebrew", "/opt/local", "/home/linuxbrew/.linuxbrew")
_NOT_IN_A_PREFIX = ("etc", "local", "src", "var")  # settings, sources and databases
# Only the parts that hold programs and packages: ~/.cargo and ~/.m2, for example, have credentials beside them.
IN_HOME = (
    *(".asdf", ".bun/bin", ".cargo/bin", ".cargo/registry", ".deno/bin", ".ghcup", ".local/bin", ".local/lib"),
    *(".local/pipx/venvs", ".local/share/fnm", ".local/share/mise", ".local/share/pipx/venvs"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".m2/repository", ".nvm/versions", ".pyenv", ".rbenv"),
    *(".rustup", ".sdkman/candidates", ".tool-versions", ".volta", "go/bin", "go/pkg/mod"),
)
_ROOTS = ("GOROOT", "JAVA_HOME", "PYENV_ROOT", "RUSTUP_HOME")
_OF_PROGRAMS = ("bin", "sbin", "shims")  # no other folder on the PATH counts, since that may be a whole home folder
_BESIDE_GO = ("VERSION", "go.env", "pkg", "src")
_BESIDE_PROGRAMS = ("include", "lib", "lib64", "libexec", "pyvenv.cfg")


def of_system() -> Iterator[str]:
    yield from _SYSTEM
    yield from (f"/etc/{name}" for name in _names("/etc") if _IN_ETC.fullmatch(name))
    for prefix in _PREFIXES:
        yield from (f"{prefix}/{name}" for name in _names(prefix) if name not in _NOT_IN_A_PREFIX)


def in_home(env: Mapping[str, str]) -> dict[str, str]:
    """Returns the path of each toolchain that is in the user's home folder, by its name there."""
    home = Path(env.get("HOME") or Path.home())
    return {name: str(home / name) for name in IN_HOME if os.path.exists(home / name)}  # noqa: PTH110 (Path's raises)


def named_in(env: Mapping[str, str]) -> Iterator[str]:
    """Yields the folders of programs on the PATH, their libraries, and the toolchains that other variables name."""
    yield from (env[name] for name in _ROOTS if name in env)
    folders = [Path(folder) for folder in env.get("PATH", "").split(os.pathsep) if Path(folder).name in _OF_PROGRAMS]
    for folder in {*folders, *(program.parent for one in folders for program in _linked_programs(one))}:
        if folder.name in _OF_PROGRAMS and folder.parent not in (Path("/"), *map(Path, _PREFIXES)):
            yield str(folder)
            yield from (str(folder.parent / name) for name in _BESIDE_PROGRAMS)
            if os.path.exists(folder / "gofmt") and os.path.exists(folder.parent / "VERSION"):  # noqa: PTH110
                yield from (str(folder.parent / name) for name in _BESIDE_GO)


def _linked_programs(folder: Path) -> Iterator[Path]:
    """Yields where the links in a folder lead. The system's own folders have many, which all stay in the system."""
    if folder.parent not in (Path("/"), Path("/usr")):
        links = (path for name in _names(str(folder)) if os.path.islink(path := folder / name))  # noqa: PTH114
        yield from (Path(os.path.realpath(link)) for link in links)


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []
