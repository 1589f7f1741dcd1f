"""Reads the pages of the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def read(name):
    return (ROOT / "docs" / name).read_text()


def prose(text):
    """Returns the text without its blocks of code."""
    return re.sub(r"(?ms)^```.*?^```$", "", text)


def rows(text, first_heading):
    """Returns the cells of each row, from every table whose first column has that heading."""
    tables = re.findall(rf"(?m)^\| {first_heading} \|.*\n\|[-|]+\n((?:\|.*\n)+)", text)
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in "".join(tables).splitlines()]


def code(text):
    """Returns what stands between backticks."""
    return re.findall(r"(?<!`)`([^`\n]+)`(?!`)", text)
