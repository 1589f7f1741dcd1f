"""docs/reference/limits.md says what the source says, and each of its rows is tried."""

import ast
import re

from tests.limits.table import ROOT, ROWS
from turnkeeper.app.settings import AllSettings

UNTRIED = {
    "New sessions on Discord": "Discord sets it, and ten times it would be a reset token",
    "Discord servers": "Discord sets it, and its stand-in has no shards",
    "A transcription on this machine": "it needs a speech model, and has the parsers' mechanism with other figures",
    "A node's silence": "it is PostgreSQL's own timer, which tests/engine/runtime/test_nodes.py tries on real nodes",
}


def values(module, name):
    """Read and not imported, which for some would take seconds."""
    source = (ROOT / "src/turnkeeper" / f"{module.replace('.', '/')}.py").read_text()
    node = ast.parse(re.search(rf"^\s*{name}(?:: \w+)? = (.*)", source, re.MULTILINE)[1], mode="eval").body
    if isinstance(node, ast.Call):  # a child's limits
        numbers = (given for given in node.keywords if isinstance(given.value, ast.Constant))
        return {given.value.value << 20 * (given.arg == "megabytes") for given in numbers}
    return {eval(ast.unparse(node))}


def test_the_table_has_the_figures_of_the_source_and_no_row_is_forgotten():
    tests = "".join(file.read_text() for file in (ROOT / "tests/limits").glob("test_*.py"))
    for row in ROWS.values():
        assert f'"{row.what}"' in tests
        for source in row.sources:
            if source.startswith("TURNKEEPER_"):
                assert [AllSettings.model_fields[source.lower()].default] == (row.figures or [0]), row.what
            elif not (ROOT / "src/turnkeeper" / f"{source.replace('.', '/')}.py").exists():
                module, _, name = source.rpartition(".")
                assert values(module or row.sources[0].rpartition(".")[0], name) & set(row.figures), row.what
