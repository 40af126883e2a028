"""`col` names a column. Any other SQL function can be imported, and fails when it is used."""

from typing import Any

from firesteel.errors import placeholder
from firesteel.sql.column import Column

# The commonest, for `import *`. Those that would hide Python's own, such as `sum`, are left out.
__all__ = "asc avg col concat count desc explode expr lit lower split udf when".split()  # noqa: SIM905

col = column = Column


def __getattr__(name: str) -> Any:
    return placeholder("pyspark.sql.functions", name)
