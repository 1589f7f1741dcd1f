"""Creates and migrates the schema. One set of migrations serves both databases."""

from sqlalchemy import Connection, Index, inspect
from sqlalchemy.schema import CreateIndex, CreateTable

from turnkeeper.core.errors import SetupError
from turnkeeper.store.db import search_index, tables

# Oldest first. They are listed here so that a start with nothing to migrate need not import Alembic.
REVISIONS = (
    "0001",
    "0002",
    "0003",
    "0004",
    "0005",
    "0006",
    "0007",
    "0008",
    "0009",
    "0010",
    "0011",
    "0012",
    "0013",
    "0014",
    "0015",
    "0016",
    "0017",
    "0018",
)
CURRENT = REVISIONS[-1]


def revision(connection: Connection, name: str) -> str | None:
    """Returns the database's revision, or None if it is empty. Raises `SetupError` if it is not ours to open."""
    table_names = inspect(connection).get_table_names()
    if not table_names:
        return None
    if "alembic_version" not in table_names or "conversations" not in table_names:
        raise SetupError(f"{name} is another program's database. Give Turnkeeper one of its own.")
    found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if found not in REVISIONS:
        raise SetupError(
            f"The store {name} is from a newer Turnkeeper (format {found}) and was left untouched. "
            "Upgrade Turnkeeper, or restore a backup."
        )
    return str(found)


def create(connection: Connection) -> None:
    """Gives an empty database the current schema directly, which spares a first start Alembic's time and memory."""
    for table in tables.metadata.sorted_tables:
        connection.execute(CreateTable(table))
    _create_indexes(connection)
    for statement in search_index.CREATE[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    columns = "version_num VARCHAR(32) NOT NULL, CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)"
    connection.exec_driver_sql(f"CREATE TABLE alembic_version ({columns})")
    connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{CURRENT}')")


def _is_narrow(index: Index) -> bool:
    """Returns whether the index leaves out rows that have a value to look up."""
    return "where" in index.info and not index.info["where"].endswith(" IS NOT NULL")


def _create_indexes(connection: Connection) -> None:
    """Creates the narrow indexes last, because of two indexes on the same columns SQLite uses the newer."""
    indexes = [index for table in tables.metadata.sorted_tables for index in table.indexes]
    for index in sorted(indexes, key=lambda index: (_is_narrow(index), index.name)):
        statement = str(CreateIndex(index).compile(dialect=connection.dialect))
        if "where" in index.info:
            statement += f" WHERE {index.info['where']}"
        connection.exec_driver_sql(statement)


def migrate(connection: Connection, to: str = CURRENT) -> None:
    """Runs the migrations up to that revision, in the transaction that is open."""
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "turnkeeper.store.db:migrations")
    command.upgrade(settings, to)
