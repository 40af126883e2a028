"""Any SQL function can be imported from here, and fails when it is used."""

from typing import Any

from firesteel.errors import placeholder

# The commonest, for `import *`. Those that would hide Python's own, such as `sum`, are left out.
__all__ = "asc avg col concat count desc explode expr lit lower split udf when".split()  # noqa: SIM905


def __getattr__(name: str) -> Any:
    return placeholder("pyspark.sql.functions", name)
