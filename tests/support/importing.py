"""Runs an import in this process."""

from concurrent.futures import ThreadPoolExecutor

from typer.testing import CliRunner

from turnkeeper.cli.main import app


def run_import(program, folder, *arguments, secrets, status=0, typed=None):
    """Returns what was printed, which may hold none of the secrets."""
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(CliRunner().invoke, app, ["import", program, str(folder), *arguments], typed).result()
    if not isinstance(result.exception, SystemExit | None):
        raise result.exception
    assert result.exit_code == status, result.output
    assert [secret for secret in secrets if secret in result.output] == []
    return result.output


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
