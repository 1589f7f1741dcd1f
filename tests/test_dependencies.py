"""What pyproject.toml declares is what the code imports."""

import re
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
TEST_EXTRAS = ("dev", "fuzz", "live")

USED_WITHOUT_AN_IMPORT = {
    "tzdata": "zoneinfo reads it",
    "import-linter": "make lint runs it",
    "mypy": "make lint runs it",
    "ruff": "make lint runs it",
    "types-pygments": "mypy reads it",
    "types-pyyaml": "mypy reads it",
    "mcp-server-time": "the tests of MCP start it",
    "pipx": "make test-install runs it",
    "pytest-xdist": "pytest loads it",
}
# For a package that is not installed, the module is taken to have the package's name unless it is listed here.
PACKAGE_OF_MODULE = {"telegram": "python-telegram-bot"}

IMPORT = re.compile(r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?:  #.*)?$)", re.M)


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def declared(*, for_tests):
    lists = [names for extra, names in PROJECT["optional-dependencies"].items() if (extra in TEST_EXTRAS) == for_tests]
    if not for_tests:
        lists.append(PROJECT["dependencies"])
    return {normal(re.match(r"[\w.-]+", line)[0]) for lines in lists for line in lines} - {"turnkeeper"}


@cache
def installed():
    return packages_distributions()


@cache
def imported(folder):
    """Returns the packages that the folder's files import."""
    texts = (file.read_text() for file in (ROOT / folder).rglob("*.py"))
    modules = {first or second for text in texts for first, second in IMPORT.findall(text)}
    modules -= {*sys.stdlib_module_names, "turnkeeper", "tests"}
    return {normal(installed().get(module, [PACKAGE_OF_MODULE.get(module, module)])[0]) for module in modules}


def test_the_gateway_imports_what_it_declares_and_nothing_else():
    assert imported("src") == declared(for_tests=False) - USED_WITHOUT_AN_IMPORT.keys()


def test_the_tests_import_what_they_declare_and_nothing_else():
    own = imported("tests") - declared(for_tests=False)
    assert own == declared(for_tests=True) - USED_WITHOUT_AN_IMPORT.keys()


def test_each_package_that_is_excused_from_being_imported_is_still_declared():
    assert USED_WITHOUT_AN_IMPORT.keys() <= declared(for_tests=False) | declared(for_tests=True)
