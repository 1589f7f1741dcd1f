import io
import tarfile
import zipfile

KEY = "leaves-and-water"  # short and without a digit, like a placeholder
NEEDS_KEY = "required_environment_variables: [TEA_KEY]"


def page(name="tea", head="", body=""):
    return f"---\nname: {name}\ndescription: Brews {name}.\n{head}\n---\n{body}"


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def tea(home, head=NEEDS_KEY, body="Run {baseDir}/scripts/brew.sh."):
    """A skill whose script prints its key, the key's length and its arguments."""
    save(home, {".env": f"TEA_KEY={KEY}\n"})
    script = '#!/bin/sh\n. "${0%/*}/cup.sh"\necho "$TEA_KEY ${#TEA_KEY} $*"\n'
    files = {"SKILL.md": page(head=head, body=body), "scripts/brew.sh": script, "scripts/cup.sh": ":\n"}
    return save(home / "skills/tea", files)


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarred(files, links=None):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, target in (links or {}).items():
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()
