"""Runs the statements that every turn needs directly on the driver's cursor.

SQLAlchemy still compiles them, but its own way of executing costs three times as much as the database's work.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Dialect, Insert, Select, Update
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.sql.compiler import SQLCompiler

Converter = Callable[[Any], Any]  # turns a value into what the driver takes, or back


@dataclass
class _Compiled:
    sql: str
    fixed_values: Mapping[str, Any]  # those that the statement holds itself
    parameters: Sequence[tuple[str, Converter]]  # the name and converter of each parameter that has one
    order: Sequence[str] | None  # of the parameters, if the driver takes them by position
    # The position and converter of each column that has one. Known once the database has described its result.
    columns: Sequence[tuple[int, Converter]] | None = None


class Prepared:
    """A statement that is compiled once for each dialect and set of parameters.

    It must not hold a list of values, as `IN` does, because SQLAlchemy compiles that anew for each length.
    """

    def __init__(self, statement: Select[*tuple[Any, ...]] | Insert | Update) -> None:
        self._statement = statement
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    def run(self, cursor: DBAPICursor, dialect: Dialect, given: Mapping[str, Any]) -> list[list[Any]]:
        """Executes the statement with those parameters, and returns its rows."""
        key = (dialect.name, *given)
        compiled = self._compiled.get(key)
        if compiled is None:
            compiled = self._compiled[key] = self._compile(dialect, list(given))

        values = {**compiled.fixed_values, **given}
        for name, convert in compiled.parameters:
            values[name] = convert(values[name])
        cursor.execute(compiled.sql, values if compiled.order is None else [values[name] for name in compiled.order])
        if compiled.columns is None:
            if not cursor.description:
                return []
            converters = self._column_converters(cursor, dialect)
            compiled.columns = [(position, convert) for position, convert in enumerate(converters) if convert]

        rows = [list(row) for row in cursor.fetchall()]
        for row in rows:
            for position, convert in compiled.columns:
                row[position] = convert(row[position])
        return rows

    def _compile(self, dialect: Dialect, names: list[str]) -> _Compiled:
        compiled = self._statement.compile(dialect=dialect, column_keys=names)
        assert isinstance(compiled, SQLCompiler)
        types = {name: compiled.binds[name].type.dialect_impl(dialect) for name in compiled.params}
        parameters = [(name, convert) for name, kind in types.items() if (convert := kind.bind_processor(dialect))]
        return _Compiled(compiled.string, compiled.params, parameters, compiled.positiontup)

    def _column_converters(self, cursor: DBAPICursor, dialect: Dialect) -> list[Converter | None]:
        type_codes = [description[1] for description in cursor.description]
        return [
            column.type.dialect_impl(dialect).result_processor(dialect, type_code)
            for column, type_code in zip(self._statement.exported_columns, type_codes, strict=True)
        ]
