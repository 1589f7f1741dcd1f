import json
import os

import pytest

from turnkeeper.agents.builtin import tools
from turnkeeper.agents.workspace import Workspace
from turnkeeper.core.agent import Rights
from turnkeeper.core.record import Call


@pytest.fixture
def root(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def run(root):
    return lambda name, **arguments: tools.run(Call("1", name, json.dumps(arguments)), Workspace(root, Rights())).text


def test_write_edit_read_and_list(run, root):
    run("write_file", path="notes/a.txt", content="one two")
    run("edit_file", path=str(root / "notes/a.txt"), old_text="two", new_text="три")
    assert run("read_file", path="./notes/../notes/a.txt") == "one три"
    assert run("list_files") == "notes/"
    assert run("list_files", path="notes") == "a.txt (10 bytes)"


@pytest.mark.parametrize("path", ["../secret", "{outside}/secret", "link", "folder/secret", "dangling", "../work2/a"])
@pytest.mark.parametrize("name", tools.TOOLS)
def test_no_path_leads_out(run, root, name, path):
    (root.parent / "secret").write_text("x")
    (root / "link").symlink_to(root.parent / "secret")
    (root / "folder").symlink_to(root.parent)
    (root / "dangling").symlink_to(root.parent / "new")
    before = sorted(root.parent.iterdir())
    result = run(name, path=path.format(outside=root.parent), content="y", old_text="x", new_text="y")
    assert "outside the workspace" in result
    assert ((root.parent / "secret").read_text(), sorted(root.parent.iterdir())) == ("x", before)


def test_a_link_within_the_workspace_is_followed_and_kept(run, root):
    (root / "a").write_text("x")
    (root / "a").chmod(0o755)
    (root / "link").symlink_to("a")
    run("write_file", path="link", content="y")
    assert ((root / "a").read_text(), (root / "a").stat().st_mode & 0o777) == ("y", 0o755)
    assert (root / "link").is_symlink()


def test_a_long_file_is_read_in_parts(run, root):
    (root / "a").write_text("x" * tools.OUTPUT_CHARS + "rest")
    assert run("read_file", path="a", limit=10**9).endswith(f"read on with offset={tools.OUTPUT_CHARS}]")
    assert run("read_file", path="a", offset=tools.OUTPUT_CHARS) == "rest"


def test_a_file_saved_on_windows_reads_clean_and_keeps_its_form(run, root):
    (root / "a").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    assert run("read_file", path="a").startswith("one")
    run("edit_file", path="a", old_text="one\ntwo", new_text="1\n2")
    assert (root / "a").read_bytes() == b"\xef\xbb\xbf1\r\n2\r\n"


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("read_file", {"path": "missing"}, "No such file"),
        ("read_file", {"path": "."}, "Is a directory"),
        ("read_file", {"path": "binary"}, "not UTF-8 text"),
        ("read_file", {"path": "pipe"}, "not a regular file"),
        ("read_file", {"path": "loop"}, "symbolic links"),
        ("read_file", {"path": "huge"}, "larger than 20 MB"),
        ("read_file", {"path": "a\0b"}, "null"),
        ("write_file", {"path": "a/" * 3000, "content": ""}, "too long"),
        ("write_file", {"path": "", "content": ""}, "is a folder"),
        ("edit_file", {"path": "twice", "old_text": "x", "new_text": "y"}, "occurs 2 times"),
        ("edit_file", {"path": "twice", "old_text": "z", "new_text": "y"}, "occurs 0 times"),
    ],
)
def test_errors_name_their_cause(run, root, name, arguments, cause):
    (root / "binary").write_bytes(b"\xff\xd8\xff")
    (root / "twice").write_text("x x")
    (root / "loop").symlink_to("loop")
    (root / "huge").touch()
    os.truncate(root / "huge", tools.FILE_BYTES + 1)
    os.mkfifo(root / "pipe")
    result = run(name, **arguments)
    assert result.startswith("Error: ")
    assert cause in result
