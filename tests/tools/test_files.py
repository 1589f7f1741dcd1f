import os

import pytest

from tests.support import tools
from tests.tools import samples
from turnkeeper.agents.builtin.tools import search
from turnkeeper.agents.builtin.tools.base import OUTPUT_CHARS
from turnkeeper.agents.media.documents import FILE_BYTES


@pytest.fixture
def kit(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNKEEPER_WORKSPACE", str(tmp_path / "work"))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    return tools.kit()


@pytest.fixture
def root(kit):
    return kit.workspace.root


@pytest.fixture
def run(kit):
    return lambda name, **arguments: tools.run(kit, name, **arguments)


async def test_write_edit_read_and_list(run, root):
    await run("write_file", path="notes/a.txt", content="one two")
    await run("edit_file", path=str(root / "notes/a.txt"), old_text="two", new_text="три")
    assert await run("read_file", path="./notes/../notes/a.txt") == "one три"
    assert await run("list_files") == "notes/"
    assert await run("list_files", path="notes") == "a.txt (10 bytes)"


@pytest.mark.parametrize("path", ["../secret", "{outside}/secret", "link", "folder/secret", "dangling", "../work2/a"])
@pytest.mark.parametrize("name", ["read_file", "write_file", "edit_file", "list_files", "search_files"])
async def test_no_path_leads_out(run, root, name, path):
    (root.parent / "secret").write_text("x")
    (root / "link").symlink_to(root.parent / "secret")
    (root / "folder").symlink_to(root.parent)
    (root / "dangling").symlink_to(root.parent / "new")
    before = sorted(root.parent.iterdir())
    result = await run(name, path=path.format(outside=root.parent), content="y", old_text="x", new_text="y", query="x")
    assert "outside the workspace" in result
    assert ((root.parent / "secret").read_text(), sorted(root.parent.iterdir())) == ("x", before)


async def test_a_link_within_the_workspace_is_followed_and_kept(run, root):
    (root / "a").write_text("x")
    (root / "a").chmod(0o755)
    (root / "link").symlink_to("a")
    await run("write_file", path="link", content="y")
    assert ((root / "a").read_text(), (root / "a").stat().st_mode & 0o777) == ("y", 0o755)
    assert (root / "link").is_symlink()


async def test_a_long_file_is_read_in_parts(run, root):
    (root / "a").write_text("x" * OUTPUT_CHARS + "rest")
    assert (await run("read_file", path="a", limit=10**9)).endswith(f"read on with offset={OUTPUT_CHARS}]")
    assert await run("read_file", path="a", offset=OUTPUT_CHARS) == "rest"


async def test_a_file_saved_on_windows_reads_clean_and_keeps_its_form(run, root):
    (root / "a").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    assert (await run("read_file", path="a")).startswith("one")
    await run("edit_file", path="a", old_text="one\ntwo", new_text="1\n2")
    assert (root / "a").read_bytes() == b"\xef\xbb\xbf1\r\n2\r\n"


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("read_file", {"path": "missing"}, "No such file"),
        ("read_file", {"path": "."}, "Is a directory"),
        ("read_file", {"path": "binary"}, "it is binary"),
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
async def test_errors_name_their_cause(run, root, name, arguments, cause):
    (root / "binary").write_bytes(b"\xff\xd8\xff\xe0\0\x10JFIF\0")
    (root / "twice").write_text("x x")
    (root / "loop").symlink_to("loop")
    (root / "huge").touch()
    os.truncate(root / "huge", FILE_BYTES + 1)
    os.mkfifo(root / "pipe")
    result = await run(name, **arguments)
    assert result.startswith("Error: ")
    assert cause in result


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_a_table_reads_the_same_however_it_was_saved_and_no_edit_corrupts_it(run, root, encoding):
    text = "Name;Preis\r\nMüller;5 €\r\nJosé;“7”\r\n" + "m²;°;“x”\r\n" * 9
    (root / "a.csv").write_bytes(text.encode(encoding))
    assert await run("read_file", path="a.csv") == text
    assert await run("search_files", query="MÜLLER") == "a.csv:2: Müller;5 €"
    result = await run("edit_file", path="a.csv", old_text="5", new_text="6")
    assert ("not UTF-8" in result) != encoding.startswith("utf-8")
    assert (root / "a.csv").read_bytes() == text.replace("5", "5" if "Error" in result else "6").encode(encoding)


async def test_documents_are_read_or_say_why_not(run, root, process):
    for name, data, expected in [
        ("unnamed", samples.pdf("One", "Two", password=""), "[Page 1]\nOne\n\n[Page 2]\nTwo"),
        ("a.DOCX", samples.word(), "Before\nTea | 3 €\nAfter"),
        ("scan.pdf", samples.pdf(""), "Error: cannot read scan.pdf: it has no text, only scanned or blank pages"),
        ("b.docx", samples.LOCKED_WORD, "Error: cannot read b.docx: it is locked with a password"),
    ]:
        (root / name).write_bytes(data)
        assert await run("read_file", path=name) == expected


async def test_a_search_finds_names_and_lines_and_nothing_outside(run, root):
    for name in ("notes/a.md", "b.txt", ".git/config", "../outside/c.txt"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("axb\nsee A.B here\n")
    (root / "a.b.png").write_bytes(b"\x89PNG\0a.b")
    (root / "folder").symlink_to(root.parent / "outside")
    (root / "link").symlink_to(root.parent / "outside/c.txt")
    os.mkfifo(root / "pipe")
    note = "notes/a.md:2: see A.B here"
    assert await run("search_files", query="a.b") == f"a.b.png\nb.txt:2: see A.B here\n{note}"
    for narrowed in ({"glob": "**/*.md"}, {"glob": "notes/*"}, {"path": "notes"}, {"path": "notes/a.md"}):
        assert await run("search_files", query="a.b", **narrowed) == note
    assert await run("search_files", query=".*") == "[No matches]"
    assert "No such file" in await run("search_files", query="a", path="missing")


async def test_a_search_is_bounded_and_says_so(run, root, monkeypatch):
    (root / "a").write_text(f"{'x' * 900} needle {'x' * 900}\n" * 200)
    found = await run("search_files", query="needle")
    assert " needle " in found
    assert found.endswith("narrow the search]")
    assert len(found) < OUTPUT_CHARS + 100
    for limit, value in (("FILES", 0), ("SEARCH_S", -1)):
        with monkeypatch.context() as patch:
            patch.setattr(search, limit, value)
            assert (await run("search_files", query="needle")).startswith("[Stopped after 0 files")


async def test_no_part_holds_a_piece_of_a_secret(run, root):
    (root / "a").write_text("sk-0123456789abcdef")
    assert "3456" not in await run("read_file", path="a", offset=2, limit=10)
