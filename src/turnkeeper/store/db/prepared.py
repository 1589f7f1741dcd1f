"""The statements that every turn runs. SQLAlchemy compiles them, but its execution costs three times the database's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Dialect, Insert, Select, Update
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.sql.compiler import SQLCompiler

Convert = Callable[[Any], Any] | None


@dataclass
class _Compiled:
    sql: str
    fixed: Mapping[str, Any]  # the values that the statement holds itself
    binds: Sequence[tuple[str, Convert]]
    results: Sequence[Convert] | None = None  # known once the database has described them


class Prepared:
    """It may hold no list of values, since that is compiled anew for each length."""

    def __init__(self, statement: Select[*tuple[Any, ...]] | Insert | Update) -> None:
        self._statement = statement
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    def run(self, cursor: DBAPICursor, dialect: Dialect, given: Mapping[str, Any]) -> list[list[Any]]:
        key = dialect.name, *given
        compiled = self._compiled.get(key) or self._compiled.setdefault(key, self._compile(dialect, list(given)))
        known = {**compiled.fixed, **given}
        values = [convert(known[name]) if convert else known[name] for name, convert in compiled.binds]
        named = None if dialect.positional else dict(zip((name for name, _ in compiled.binds), values, strict=True))
        cursor.execute(compiled.sql, named or values)
        if not cursor.description:
            return []
        if compiled.results is None:
            described = zip(self._statement.exported_columns, cursor.description, strict=True)
            compiled.results = [c.type.dialect_impl(dialect).result_processor(dialect, d[1]) for c, d in described]
        return [
            [convert(value) if convert else value for value, convert in zip(row, compiled.results, strict=True)]
            for row in cursor.fetchall()
        ]

    def _compile(self, dialect: Dialect, names: list[str]) -> _Compiled:
        compiled = self._statement.compile(dialect=dialect, column_keys=names)
        assert isinstance(compiled, SQLCompiler)
        order = compiled.positiontup or compiled.params
        binds = [(name, compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect)) for name in order]
        return _Compiled(compiled.string, compiled.params, binds)
