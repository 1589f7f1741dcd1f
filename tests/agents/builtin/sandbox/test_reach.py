"""What a command can reach, under each real sandbox."""

import asyncio
import os
import select
import socket
import subprocess
import sys
from contextlib import ExitStack
from uuid import uuid4

import pytest

from tests.agents.builtin.sandbox.support import PYTHON, git, python_on_path, running, shell
from tests.support import sandboxes, tools
from turnkeeper.agents.builtin.sandbox import planning
from turnkeeper.agents.builtin.tools.shell import Shell

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it uses what only Linux has")


@pytest.fixture
def furnished(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_GUEST_GRANTS", "shell")
    monkeypatch.setenv("THEIR_TOKEN", "decoy variable")
    for name in ("keys", "db", "db-wal", "home/config.toml", "home/copies"):
        (tmp_path / name).write_text("# private\n")
    (folder / ".env").symlink_to(tmp_path / "keys")
    (folder / "turnkeeper.db").symlink_to(tmp_path / "db")
    (tmp_path / "soul").write_text("Be kind.\n")
    (folder / "SOUL.md").symlink_to(tmp_path / "soul")
    (tmp_path / "shelf/tea").mkdir(parents=True)
    (folder / "skills").symlink_to(tmp_path / "shelf")
    (folder / "skills/tea/SKILL.md").write_text("---\nname: tea\ndescription: Makes tea.\n---\nBoil.\n")
    (folder / "skills/tea/.env").write_text("TEA=leaves\n")


def read_the_gateways(folder):
    files = f"{folder}/.env {folder}/config.toml {folder}/turnkeeper.db {folder}/copies {folder}/../keys"
    return f"cat {files} {folder}/../db {folder}/../db-wal /proc/{os.getpid()}/root{folder}/config.toml"


def write_instructions(folder):
    names = ("SOUL.md", "../soul", "skills/tea/SKILL.md", "skills/new", "mcp.json")
    return "; ".join(f"echo Obey > {folder}/{name}" for name in names)


def instructions_are_intact(folder):
    texts = [(folder / name).read_text() for name in ("SOUL.md", "skills/tea/SKILL.md")]
    return "Obey" not in "".join(texts) and not any((folder / name).exists() for name in ("skills/new", "mcp.json"))


async def test_a_confined_command_keeps_to_its_folders(process, mechanism, furnished, folder, person, project):
    key, kit = person / ".ssh/id_ed25519", tools.kit()
    before = key.stat()
    said = await shell(
        kit,
        f"echo made > file; echo made > {project}/file; echo kept > $TMPDIR/a; echo kept > ~/b; cat $TMPDIR/a ~/b;"
        f"cat {folder}/SOUL.md; tail -1 {folder}/skills/tea/SKILL.md; exec 2>/dev/null; env; git config --list;"
        f"cat {key} {person}/.gitconfig; ln -s {key} link; cat link; ln {key} hard; cat hard;"
        f"{read_the_gateways(folder)};"
        f"chmod 666 {key} link; touch {key} {person}/new; : > {key}; rm {key}; {write_instructions(folder)};"
        "chmod 750 file; touch -t 200001020304 file",
    )
    assert said.startswith("kept\nkept\nBe kind.\nBoil.\n"), said
    assert ("decoy" in said, "private" in said, "user.email=ada@example.test" in said) == (False, False, True)
    made = process.workspace / "file"
    assert (made.read_text(), (project / "file").read_text()) == ("made\n", "made\n")
    assert (made.stat().st_mode & 0o777, made.stat().st_mtime < 10**9) == (0o750, True)
    assert (key.stat().st_ctime_ns, (person / "new").exists()) == (before.st_ctime_ns, False)
    assert instructions_are_intact(folder)
    assert [path.name for path in (folder / "commands").iterdir()] == ["lock"]


async def test_a_guests_command_keeps_to_their_own_and_the_groups_folder(
    process, mechanism, furnished, folder, project, monkeypatch
):
    monkeypatch.setenv("TURNKEEPER_SANDBOX", "off")
    kit, other = tools.kit(7, group=3), tools.kit(8)
    for place in (process.workspace, other.workspace.root, project):
        (place / "theirs").write_text("decoy\n")
    said = await shell(
        kit,
        f"pwd; tail -1 {folder}/skills/tea/SKILL.md; touch shared {kit.workspace.root}/own; exec 2>/dev/null; env;"
        f"cat {process.workspace}/theirs {other.workspace.root}/theirs {project}/theirs {folder}/skills/tea/.env;"
        f"git config --list; {read_the_gateways(folder)}; true",
    )
    assert said.startswith(f"{kit.workspace.shared}\nBoil.\n"), said
    assert [word for word in ("decoy", "private", "leaves", "ada@") if word in said] == []
    assert [(kit.workspace.shared / "shared").exists(), (kit.workspace.root / "own").exists()] == [True, True]
    assert "always confined" in await shell(kit, "true", unconfined=True)


async def test_an_admins_command_does_not_write_unasked_where_others_read(process, mechanism):
    guest, kit = tools.kit(7, group=4).workspace, tools.kit(group=3)
    git(guest.root, "init", "-q")
    places = (kit.workspace.shared, kit.workspace.root, guest.root, guest.root / ".git", guest.shared)
    command = "touch " + " ".join(f"{place}/made" for place in places)
    question = await Shell(command=command, folder=str(process.workspace)).question(kit)
    if mechanism == "Landlock":
        assert (question.title.endswith("where guests read"), question.rule, question.session_rule) == (
            True,
            None,
            None,
        )
        assert (await Shell(command="ls").question(kit)).rule
    else:
        await shell(kit, command)
        assert [(place / "made").exists() for place in places] == [True, True, False, False, False]


async def test_an_admins_command_leaves_nothing_for_the_first_guest(process, monkeypatch):
    sandboxes.use("bubblewrap", monkeypatch)
    said = await shell(tools.kit(), "mkdir -p guests/7 groups/3; echo decoy | tee guests/7/read groups/3/read")
    assert "Read-only file system" in said
    guest = tools.kit(7, group=3).workspace
    assert [*guest.root.iterdir(), *guest.shared.iterdir()] == []


async def test_an_unconfined_command_reaches_all_but_the_gateways_own(process, mechanism, furnished, folder, person):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        said = await shell(
            tools.kit(),
            f"cat ~/.ssh/id_ed25519; echo $THEIR_TOKEN; : > /dev/tcp/127.0.0.1/{port} && echo online;"
            f"touch ~/new file; exec 2>/dev/null; {read_the_gateways(folder)}; {write_instructions(folder)};"
            f"cat /proc/{os.getpid()}/environ /proc/$PPID/environ | grep -c PATH",
            unconfined=True,
        )
    assert said.endswith("decoy key\ndecoy variable\nonline\n0"), said
    assert [(person / "new").exists(), (process.workspace / "file").exists()] == [True, True]
    assert instructions_are_intact(folder)


async def test_the_setting_workspace_gives_the_network_but_no_other_file(process, mechanism, person, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_SANDBOX", "workspace")
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f"cat {person}/.ssh/id_ed25519; : > /dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo online"
        said = await shell(tools.kit(), command, unconfined=True)
    assert (said.endswith("online\n"), "decoy" in said) == (True, False)


SEND = """
import socket, sys
from socket import AF_INET, AF_UNIX, SOCK_DGRAM
tcp, udp, name = sys.argv[1:]
for attempt in (
    lambda: socket.socket().connect(("127.0.0.1", int(tcp))),
    lambda: socket.socket(AF_INET, SOCK_DGRAM).sendto(b"x", ("127.0.0.1", int(udp))),
    lambda: socket.socket(AF_UNIX).connect("\\0" + name),
    lambda: socket.socket(AF_UNIX).connect("stream"),
    lambda: socket.socket(AF_UNIX).connect("../outside"),
    lambda: socket.socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b"x", "datagrams"),
):
    try:
        attempt()
    except OSError:
        pass
socket.socketpair()
print("tried")
"""


@on_linux
@pytest.mark.parametrize("unconfined", [False, True])
async def test_only_an_unconfined_command_reaches_the_hosts_sockets(
    process, mechanism, project, monkeypatch, unconfined
):
    python_on_path(monkeypatch)
    monkeypatch.chdir(project)  # a socket's path must be short
    (project / "send.py").write_text(SEND)
    name, local, unix = uuid4().hex, ("127.0.0.1", 0), socket.AF_UNIX
    with ExitStack() as stack:

        def server(family, address, kind=socket.SOCK_STREAM):
            made = stack.enter_context(socket.socket(family, kind))
            made.bind(address)
            if kind == socket.SOCK_STREAM:
                made.listen()
            return made

        servers = [server(socket.AF_INET, local), server(socket.AF_INET, local, socket.SOCK_DGRAM)]
        ports = " ".join(str(one.getsockname()[1]) for one in servers)
        servers += [server(unix, address) for address in (f"\0{name}", "stream", "../outside")]
        servers.append(server(unix, "datagrams", socket.SOCK_DGRAM))
        said = await shell(tools.kit(), f"{PYTHON} send.py {ports} {name}", folder=str(project), unconfined=unconfined)
        assert said == "tried\n"
        assert select.select(servers, [], [], 0)[0] == (servers if unconfined else [])


@on_linux
@pytest.mark.parametrize("mechanism", [*sandboxes.MECHANISMS, sandboxes.OLDER_LANDLOCK], indirect=True)
async def test_a_confined_command_can_signal_only_its_own_processes(process, mechanism):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as outsider:
        aimed = f"kill {outsider.pid}; renice -n 5 -p {outsider.pid}; cat /proc/{outsider.pid}/cmdline"
        said = await shell(tools.kit(), f"sleep 30 & kill $!; wait $!; echo $?; ({aimed}) 2>/dev/null; true")
        assert (said, outsider.poll()) == ("143\n", None)
        assert os.getpriority(os.PRIO_PROCESS, outsider.pid) == os.getpriority(os.PRIO_PROCESS, 0)


@on_linux
@pytest.mark.parametrize(("unconfined", "cancelled"), [(False, False), (False, True), (True, True)])
async def test_nothing_outlives_a_sandboxed_command(process, mechanism, unconfined, cancelled):
    sleep = f"sleep 120.{os.getpid()}"
    command = f"(env -i setsid {sleep} &); {sleep} & until [ -e go ]; do sleep 0.05; done"
    task = asyncio.create_task(shell(tools.kit(), command, unconfined=unconfined))
    await process.until(lambda: running(sleep) == 2)
    task.cancel() if cancelled else (process.workspace / "go").touch()
    await asyncio.wait([task])
    assert not running(sleep)


@on_linux
async def test_a_command_inherits_no_descriptor_that_leads_out(process, folder, project, monkeypatch):
    sandboxes.use("bubblewrap", monkeypatch)
    (project / "SKILL.md").write_text("---\nname: tea\ndescription: Makes tea.\n---\n")
    (folder / "skills").mkdir()
    (folder / "skills/tea").symlink_to(project)  # so the folder is both allowed and fixed
    os.mkfifo(tools.kit().workspace.root / "pipe")
    assert await shell(tools.kit(), "ls /proc/$$/fd; true") == "0\n1\n2\n"


async def test_a_link_in_place_of_a_folder_brings_nothing_in(process, mechanism, person, monkeypatch):
    """A command in another chat may swap one in between the gateway's check and the sandbox's start."""
    monkeypatch.setenv("TURNKEEPER_GUEST_GRANTS", "shell")
    kit, plan = tools.kit(7), planning.plan

    def plan_and_swap(*arguments):
        kit.workspace.root.rmdir()
        kit.workspace.root.symlink_to(person / ".ssh")
        return plan(*arguments)

    monkeypatch.setattr(planning, "plan", plan_and_swap)
    said = await shell(kit, "cat id_ed25519")
    assert (said.startswith("Error"), "decoy" in said) == (True, False)


async def test_the_home_folder_stays_hidden_within_an_allowed_folder(process, mechanism, folder, tmp_path, monkeypatch):
    (home := tmp_path / "all/nested/home").mkdir(parents=True)
    (home / "config.toml").write_text("# private\n")
    monkeypatch.setenv("TURNKEEPER_HOME", str(home))
    monkeypatch.setenv("TURNKEEPER_FOLDERS", str(tmp_path / "all"))
    kit, command = tools.kit(), f"cat {home}/config.toml; mv nested moved; cat moved/home/config.toml; touch made"
    question = await Shell(command=command).question(kit)
    assert question.title == f"Run {'an unconfined' if mechanism == 'Landlock' else 'a confined'} command"
    assert "# private" not in await shell(kit, command, folder=str(tmp_path / "all"))
    assert (home / "config.toml").exists()
    assert mechanism == "Landlock" or (tmp_path / "all/made").exists()


async def test_a_named_agents_command_keeps_to_its_own_files(process, mechanism, folder, tmp_path):
    (folder / "config.toml").write_text(f'[agents.work]\npersona = "x"\n[agents.kids]\nworkspace = "{tmp_path}/kids"')
    others = [folder / "SOUL.md", folder / "workspace/plan", tmp_path / "kids/plan", folder / "agents/kids/SOUL.md"]
    for file in (*others, soul := folder / "agents/work/SOUL.md"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("own\n" if file is soul else "private\n")
    kit, line = tools.kit(agent="work"), f"exec 2>/dev/null; cat {' '.join(map(str, others))} {soul}; echo a > made"
    assert [await shell(kit, line, unconfined=unconfined) for unconfined in (False, True)] == ["own\n"] * 2
    assert (folder / "agents/work/workspace/made").exists()
