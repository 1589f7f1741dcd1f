"""Every relative link leads somewhere, and the files and functions that a page names exist."""

import re
from functools import cache

from tests.docs.pages import PAGES, ROOT, code, prose

SOURCE = ROOT / "src/turnkeeper"
PACKAGES = "|".join(["src", "tests", "docs", *(path.name for path in SOURCE.iterdir() if path.is_dir())])
# A path such as engine/turn/loop.py, which may end in the name of something in that file, as in loop.py:decide.
PATH = re.compile(rf"((?:{PACKAGES})/[\w./-]*)(?::([\w.]+))?")


@cache
def anchors(page):
    """Returns the anchors that GitHub gives the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yields the file and the anchor of each relative link."""
    for address, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page.read_text())):
        yield (page.parent / address).resolve() if address else page, anchor


def test_every_link_leads_to_a_file_and_its_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {target for target, _ in links(ROOT / "README.md")} == {ROOT / "README.md"}


def exists(path, name):
    file = next((folder / path for folder in (ROOT, SOURCE) if (folder / path).exists()), None)
    if file is None or name is None:
        return file is not None
    source = file.read_text()
    return all(re.search(rf"(?m)(def|class) {part}\b|^\s*{part}(:| =)", source) for part in name.split("."))


def test_every_file_and_function_that_a_page_names_exists():
    missing = [
        f"{page.name}: {text}"
        for page in PAGES
        for text in code(prose(page.read_text()))
        if (named := PATH.fullmatch(text)) and not exists(*named.groups())
    ]
    assert missing == []


def test_every_class_that_a_page_for_contributors_names_exists():
    source = "\n".join(file.read_text() for file in SOURCE.rglob("*.py"))
    classes = {*re.findall(r"(?m)^(?:class )?([A-Z]\w+)", source), "ValueError"}  # with the aliases of types
    for page in PAGES:
        if page.parent.name == "contributing" or page.name == "architecture.md":
            named = {text for text in code(prose(page.read_text())) if re.fullmatch(r"([A-Z][a-z]+){2,}", text)}
            assert named - classes == set(), page.name
