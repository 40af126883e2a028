"""`DataFrame`: an RDD of rows with their schema, on its way from or to a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from firesteel.errors import NeedsJvmAttribute, NeedsJvmError, PySparkValueError
from firesteel.rdd import RDD
from firesteel.sql._row import rows_of
from firesteel.sql.column import Column
from firesteel.sql.types import Row, StructField, StructType
from firesteel.storagelevel import StorageLevel

if TYPE_CHECKING:
    from firesteel.sql.readwriter import DataFrameWriter
    from firesteel.sql.session import SparkSession

# Given positions in a schema, ascending and at least one, reads rows of just those columns.
ReadColumns = Callable[[list[int]], RDD[Row]]

_SHOWN_CHARACTERS = 20


class DataFrame:
    """Rows that are true to a schema. It runs no queries: Polars and DuckDB take it as it is."""

    def __init__(
        self,
        session: SparkSession,
        schema: StructType,
        rdd: RDD[Row],
        read_columns: ReadColumns | None = None,
    ) -> None:
        self.sparkSession, self.schema, self.rdd = session, schema, rdd
        self._read_columns = read_columns

    @property
    def columns(self) -> list[str]:
        return self.schema.names

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString()) for field in self.schema]

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(map(': '.join, self.dtypes))}]"

    def __getattr__(self, name: str) -> Column:
        if name.startswith("__") or name not in self.columns:
            raise NeedsJvmAttribute(f"DataFrame.{name}")
        return Column(f"`{name.replace('`', '``')}`")

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, (list, tuple)):
            return self.select(*item)
        if isinstance(item, Column):
            raise NeedsJvmError("Filtering a DataFrame")
        if isinstance(item, int):
            return self.__getattr__(self.columns[item])
        self.select(item)
        return Column(item)

    def printSchema(self, level: int | None = None) -> None:
        """Prints the columns and their types, down to `level` of nesting."""
        print(self.schema.treeString(level or 0))

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Prints the first `n` rows. `truncate` may be the most characters that a cell shows."""
        from firesteel.sql._show import table

        n, width = max(n, 0), _SHOWN_CHARACTERS if truncate is True else int(truncate)
        print(table(self.schema, self.take(n + 1), n, width, vertical))

    def count(self) -> int:
        return self._at_least([0] if self.schema else [])[0].count()

    def isEmpty(self) -> bool:
        return self.rdd.isEmpty()

    def collect(self) -> list[Row]:
        return self.rdd.collect()

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        return self.rdd.toLocalIterator(prefetchPartitions)

    def take(self, num: int) -> list[Row]:
        return self.rdd.take(num)

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    def head(self, n: int | None = None) -> Row | list[Row] | None:
        return self.first() if n is None else self.take(n)

    def select(self, *cols: str | Column | list[str | Column]) -> DataFrame:
        """The columns with these names. A Parquet file's other columns are not read."""
        from firesteel.sql._select import pick, resolve

        wanted = cols[0] if len(cols) == 1 and isinstance(cols[0], list) else cols
        found = [column for name in wanted for column in resolve(self.schema, _name(name))]

        def read(positions: list[int]) -> RDD[Row]:
            names = tuple(found[at][1].name for at in positions)
            paths = [found[at][0] for at in positions]
            rows, held = self._at_least(sorted({path[0] for path in paths}))
            paths = [(held.index(first), *rest) for first, *rest in paths]
            as_read = [((at,), self.schema[column].name) for at, column in enumerate(held)]
            if list(zip(paths, names, strict=True)) == as_read and rows is not self.rdd:
                return rows
            return rows.mapPartitions(partial(pick, names, paths))

        schema = StructType([field for _, field in found])
        return DataFrame(self.sparkSession, schema, read([*range(len(found))]), read)

    def _at_least(self, positions: list[int]) -> tuple[RDD[Row], list[int]]:
        """Rows with these columns and as few others as can be, and the positions of all in them."""
        if self._read_columns and positions and not self.is_cached:
            return self._read_columns(positions), positions
        return self.rdd, [*range(len(self.schema))]

    def toDF(self, *cols: str) -> DataFrame:
        """The same rows, with new names for all columns."""
        if len(cols) != len(self.schema):
            raise PySparkValueError(f"there are {len(cols)} names for {len(self.schema)} columns")
        schema = StructType([*map(StructField._named, self.schema, cols)])
        return DataFrame(self.sparkSession, schema, self.rdd.mapPartitions(partial(rows_of, cols)))

    def coalesce(self, numPartitions: int) -> DataFrame:
        return DataFrame(self.sparkSession, self.schema, self.rdd.coalesce(numPartitions))

    def repartition(self, numPartitions: int, *cols: object) -> DataFrame:
        if cols or not isinstance(numPartitions, int):
            raise NeedsJvmError("DataFrame.repartition by columns")
        return DataFrame(self.sparkSession, self.schema, self.rdd.repartition(numPartitions))

    @property
    def is_cached(self) -> bool:
        return self.rdd.is_cached

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK) -> DataFrame:
        if not self.is_cached:
            self.rdd.persist(storageLevel)
        return self

    def cache(self) -> DataFrame:
        return self.persist()

    def unpersist(self, blocking: bool = False) -> DataFrame:
        self.rdd.unpersist(blocking)
        return self

    @property
    def write(self) -> DataFrameWriter:
        from firesteel.sql.readwriter import DataFrameWriter

        return DataFrameWriter(self)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The rows as Arrow batches. The protocol lets the requested schema be passed over."""
        from firesteel.sql._arrow import export_stream

        return export_stream(self)

    def toArrow(self) -> Any:
        """All rows as a `pyarrow.Table`."""
        import pyarrow

        return pyarrow.table(self)

    def toPandas(self) -> Any:
        """All rows as a `pandas.DataFrame`."""
        from firesteel.sql._pandas import to_pandas

        return to_pandas(self.schema, self.collect())


def _name(column: object) -> str:
    if isinstance(column, Column):
        return column._name
    if not isinstance(column, str):
        raise NeedsJvmError(f"Selecting {column!r}, which is not a column's name,")
    return column
