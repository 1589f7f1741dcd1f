import os

import pytest

from tests.support import samples, tools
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
        ("read_file", {"path": "clip"}, "it is a video (video/mp4)"),
        ("read_file", {"path": "twice", "picture": 1}, "has no pictures"),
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
    (root / "binary").write_bytes(bytes(range(256)))
    (root / "clip").write_bytes(samples.VIDEO)
    (root / "twice").write_text("x x")
    (root / "loop").symlink_to("loop")
    (root / "huge").touch()
    os.truncate(root / "huge", FILE_BYTES + 1)
    os.mkfifo(root / "pipe")
    result = await run(name, **arguments)
    assert result.startswith("Error: ")
    assert cause in result


POLISH = "miasto;ilość\r\nŁódź;12\r\nKraków;3\r\n"


@pytest.mark.parametrize(
    ("encoding", "guess", "text"),
    [
        *((encoding, "", POLISH) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le")),
        ("utf-8", "", "\x1b[32mpassed\x1b[0m\n\x1b[31mfailed\x1b[0m 12\n"),
        ("cp1250", "Windows-1250", POLISH),
        ("cp1252", "Windows-1252", "Nom;Prix\r\nCrème brûlée;12 €\r\nThé à la menthe;“7”\r\n"),
        ("cp1251", "Windows-1251", "date;item;amount\n2026-03-01;Яблоки;1200\n2026-03-02;Груши;800\n"),
        ("gbk", "GB18030", "date,item,amount\n2026-03-01,苹果,1200\n2026-03-02,香蕉,800\n"),
        ("shift_jis", "CP932", "date,item,amount\n2026-03-01,りんご,1200\n2026-03-02,みかん,800\n"),
    ],
)
async def test_text_is_read_searched_and_edited_in_the_encoding_that_it_has(run, root, encoding, guess, text):
    note, line = f"\n[The encoding was guessed to be {guess}]" if guess else "", text.splitlines()[1]
    (root / "a.csv").write_bytes(text.encode(encoding))
    assert await run("read_file", path="a.csv") == text + note
    assert await run("search_files", query=line.upper()) == f"a.csv:2: {line}{note}"
    assert await run("edit_file", path="a.csv", old_text="12", new_text="13") == f"Edited a.csv.{note}"
    assert (root / "a.csv").read_bytes() == text.replace("12", "13").encode(encoding)


async def test_an_accent_far_into_a_file_counts(run, root):
    (root / "a").write_bytes(("plain words\n" * 30_000 + "Crème brûlée à la française").encode("cp1252"))
    assert (await run("read_file", path="a", offset=360_000)).startswith("Crème brûlée à la française\n[The encoding")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (POLISH.encode("cp1250"), "is in Windows-1250, which has no 'я'"),
        (POLISH.encode() + "ż".encode()[:1], "would change other bytes too"),
        (b"%PDF-1.4 12", "not a text file"),
        (samples.VIDEO + b"12", "not a text file"),
    ],
)
async def test_an_edit_that_would_damage_a_file_is_refused(run, root, data, cause):
    (root / "a").write_bytes(data)
    assert cause in await run("edit_file", path="a", old_text="12", new_text="я")
    assert (root / "a").read_bytes() == data


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_instructions_may_be_in_any_encoding(kit, root, encoding):
    instructions = kit.settings.instructions
    words = "Mów krótko, jak mieszkańcy miasta Łódź."
    (skill := instructions.skills.folder / "brief").mkdir(parents=True)
    (skill / "SKILL.md").write_bytes(f"---\r\ndescription: {words}\r\n---\r\nBody\r\n".encode(encoding))
    for file in (instructions.persona, root / "AGENTS.md"):
        file.write_bytes(words.encode(encoding))
    parts, faults = instructions.read(root)
    assert ([words in part for part in parts], faults) == ([True] * 3, [])
    assert ("guessed to be Windows-1250" in parts[0]) == (encoding == "cp1250")


@pytest.mark.parametrize("name", ["read_file", "write_file", "edit_file", "list_files", "search_files", "send_file"])
async def test_a_tilde_means_the_home_folder(run, root, monkeypatch, name):
    monkeypatch.setenv("HOME", str(root.parent))
    result = await run(name, path="~/list.txt", content="y", old_text="x", new_text="y", query="x")
    assert "~/list.txt is outside the workspace" in result
    assert (list(root.iterdir()), (root.parent / "list.txt").exists()) == ([], False)


async def test_no_folder_is_named_after_the_home_folder(run, root, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))
    for path in ("./~/a", "notes/~/a", "$HOME/a"):
        assert "no folder named" in await run("write_file", path=path, content="x")
    for path in ("~/work/a", "~$draft.txt"):
        await run("write_file", path=path, content="x")
    assert sorted(file.name for file in root.iterdir()) == ["a", "~$draft.txt"]


@pytest.mark.slow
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
