"""Queries that every request of a reader repeats.

Django takes up to ten times as long to turn a queryset into SQL as the database takes to answer
it. So the SQL is kept. Answers never are: each call asks the database.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, ParamSpec, TypeVar

from django.db import connection
from django.db.models import Model, QuerySet

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row", bound=Model)
# The model, the SQL and its parameters.
Compiled = tuple[type[Row], str, tuple[Any, ...]]

# For each query. Most differ by reader, and one by case.
KEPT = 4096


class Repeated(Generic[Arguments, Row]):
    """Decorates a function that builds a queryset from its plain arguments and nothing else.

    It must not look at the clock or the database, nor be given a model: those hash by id alone.
    """

    def __init__(self, build: Callable[Arguments, QuerySet[Row, Any]]) -> None:
        self.build = build
        self._compiled: Callable[..., Compiled[Row]] = lru_cache(KEPT)(self._compile)

    def rows(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> list[tuple[Any, ...]]:
        """Of a `values_list` of integers and text, which need no conversion."""
        _, sql, parameters = self._compiled(*arguments, **named)
        with connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(cursor.fetchall())

    def value(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Any:
        """The first of the first row, or None."""
        rows = self.rows(*arguments, **named)
        return rows[0][0] if rows else None

    def models(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> list[Row]:
        """Of a queryset without `select_related`."""
        model, sql, parameters = self._compiled(*arguments, **named)
        return list(model._default_manager.raw(sql, parameters))

    def _compile(self, *arguments: Any, **named: Any) -> Compiled[Row]:
        assert not any(isinstance(one, Model) for one in (*arguments, *named.values()))
        queryset = self.build(*arguments, **named)
        return queryset.model, *queryset.query.sql_with_params()
