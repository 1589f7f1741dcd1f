"""Opens the ZIP archive of XML parts that a Word, Excel or PowerPoint file is."""

import posixpath
from functools import cached_property
from io import BytesIO
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile


class Relation(NamedTuple):
    kind: str  # such as "header" or "hyperlink"
    target: str  # a part's name, or an address outside the file


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = ZipFile(BytesIO(data))
        self._members = {name.lower(): name for name in self._archive.namelist()}  # parts' names ignore case

    def has(self, name: str) -> bool:
        return name.lower() in self._members

    def read(self, name: str) -> bytes:
        return self._archive.read(self._members[name.lower()])

    def xml(self, name: str) -> Element:
        """Returns a part, or an empty element if it is missing."""
        return parse(self.read(name)) if self.has(name) else Element("missing")

    def relations(self, name: str) -> dict[str, Relation]:
        """Returns what a part refers to, by id. The package itself has the empty name."""
        folder, file = posixpath.split(name)
        found = {}
        for one in self.xml(posixpath.join(folder, "_rels", f"{file}.rels")):
            target = one.get("Target", "")
            if one.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, unquote(target))).lstrip("/")
            found[one.get("Id", "")] = Relation(one.get("Type", "").rpartition("/")[2], target)
        return found

    def related(self, name: str, kind: str) -> str:
        """Returns the name of the first part of that kind which a part refers to, or an empty one."""
        return next((one.target for one in self.relations(name).values() if one.kind == kind), "")

    @cached_property
    def main(self) -> str:
        return self.related("", "officeDocument")

    @cached_property
    def pictures(self) -> list[str]:
        """Returns the parts that the model can ask to see. The first is picture 1."""
        return sorted(name for name in self._members if "media/" in name and not name.endswith("/"))


def parse(data: bytes) -> Element:
    """Returns XML without its namespaces, which differ between the strict and the usual form of these files."""
    root = fromstring(data)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if element.attrib:
            element.attrib = {_plain(name): value for name, value in element.attrib.items()}
    return root


def _plain(attribute: str) -> str:
    """Returns an attribute's name. A relation's id becomes `rid`, since its element may have an `id` too."""
    return "rid" if attribute.endswith("/relationships}id") else attribute.rpartition("}")[2]


def value(element: Element | None, path: str, default: str = "") -> str:
    """Returns the `val` of the element at that path, which is how these files state a property."""
    found = None if element is None else element.find(path)
    return default if found is None else found.get("val", default)


def is_on(element: Element | None, path: str) -> bool:
    """Returns whether a switch is on. It is if it is there, unless it says otherwise."""
    found = None if element is None else element.find(path)
    return found is not None and found.get("val") not in ("0", "false", "off")
