"""Makes the guide's example into packages, outside the source tree."""

import re

from tests.docs.pages import read


def example():
    """Returns the text of each file that the guide tells its reader to write, by its path."""
    return dict(re.findall(r"(?ms)^```(?:python|toml)\n# (\S+)\n(.*?)^```$", read("contributing/add-a-channel.md")))


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def lay_out(site, name, *changes, entry=None, package=None):
    """Lays the example out as an installer would, under another name. Each change is an old text and a new one."""
    package = package or f"turnkeeper_{name}"
    files = {}
    for path, text in example().items():
        if path.startswith("turnkeeper_pigeon/"):
            text = text.replace("turnkeeper_pigeon", package)
            for case in (str.lower, str.upper, str.title):
                text = text.replace(case("pigeon"), case(name))
            files[path.replace("turnkeeper_pigeon", package)] = text
    for old, new in changes:
        assert any(old in text for text in files.values()), old
        files = {path: text.replace(old, new) for path, text in files.items()}
    entry = entry or f"{name} = {package}:{name.upper()}"
    files[f"{package}-1.0.dist-info/METADATA"] = f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n"
    files[f"{package}-1.0.dist-info/entry_points.txt"] = f"[turnkeeper.channels]\n{entry}\n"
    write(site, files)
