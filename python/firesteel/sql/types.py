"""The types of a frame's columns. Any other of PySpark's can be imported, and fails when used."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from firesteel.errors import PySparkKeyError, PySparkValueError, placeholder
from firesteel.sql._row import Row
from firesteel.sql._row import _create_row as _create_row

__all__ = [
    "ArrayType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "DataType",
    "DateType",
    "DayTimeIntervalType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "IntegerType",
    "LongType",
    "MapType",
    "NullType",
    "Row",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimestampNTZType",
    "TimestampType",
]


class DataType:
    """The type of a column, or of a value inside one."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    def simpleString(self) -> str:
        """The type as SQL names it."""
        return self.typeName()

    def jsonValue(self) -> Any:
        """The type as Spark describes it in JSON, for one in a Parquet file's metadata."""
        return self.typeName()

    def json(self) -> str:
        import json

        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    @classmethod
    def fromDDL(cls, ddl: str) -> DataType:
        """Parses a type, such as `array<int>`, or columns, such as `name string, age int`."""
        from firesteel.sql._ddl import parse

        return parse(ddl)

    def _nullable(self) -> DataType:
        return self

    def _branches(self) -> list[tuple[str, DataType, str]]:
        """For each type directly inside: its label, itself, and a note on its nulls."""
        return []


class NullType(DataType):
    """Nothing but `None`."""

    @classmethod
    def typeName(cls) -> str:
        return "void"


class AtomicType(DataType):
    """A type with no other inside it."""


class NumericType(AtomicType):
    """Any number."""


class IntegralType(NumericType):
    """An `int` of so many bits, with its sign."""

    _bits: int
    _sql_name: str

    def simpleString(self) -> str:
        return self._sql_name


class ByteType(IntegralType):
    _bits, _sql_name = 8, "tinyint"


class ShortType(IntegralType):
    _bits, _sql_name = 16, "smallint"


class IntegerType(IntegralType):
    _bits, _sql_name = 32, "int"


class LongType(IntegralType):
    _bits, _sql_name = 64, "bigint"


class FractionalType(NumericType):
    """A number that may have a fraction."""


class FloatType(FractionalType):
    """A `float`, rounded to 32 bits."""


class DoubleType(FractionalType):
    """A `float`."""


class DecimalType(FractionalType):
    """A `Decimal` of `precision` digits, of which `scale` follow the point."""

    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision, self.scale = precision, scale

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    jsonValue = simpleString


class BooleanType(AtomicType):
    """A `bool`."""


class StringType(AtomicType):
    """A `str`."""


class BinaryType(AtomicType):
    """`bytes`."""


class DateType(AtomicType):
    """A `date`."""


class TimestampType(AtomicType):
    """An instant. A row holds it as a `datetime` without a zone, in local time."""


class TimestampNTZType(AtomicType):
    """A `datetime` that belongs to no zone."""

    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"


class DayTimeIntervalType(AtomicType):
    """A `timedelta`."""

    def __repr__(self) -> str:
        return "DayTimeIntervalType(0, 3)"

    def simpleString(self) -> str:
        return "interval day to second"

    jsonValue = simpleString


class ArrayType(DataType):
    """A `list`."""

    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType, self.containsNull = _checked(elementType), containsNull

    def __repr__(self) -> str:
        return f"ArrayType({self.elementType}, {self.containsNull})"

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        element = self.elementType.jsonValue()
        return {"type": "array", "elementType": element, "containsNull": self.containsNull}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> ArrayType:
        return cls(_from_json(json["elementType"]), json["containsNull"])

    def _nullable(self) -> ArrayType:
        return ArrayType(self.elementType._nullable())

    def _branches(self) -> list[tuple[str, DataType, str]]:
        return [("element", self.elementType, _note("containsNull", self.containsNull))]


class MapType(DataType):
    """A `dict`."""

    def __init__(
        self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True
    ) -> None:
        self.keyType, self.valueType = _checked(keyType), _checked(valueType)
        self.valueContainsNull = valueContainsNull

    def __repr__(self) -> str:
        return f"MapType({self.keyType}, {self.valueType}, {self.valueContainsNull})"

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {
            "type": "map",
            "keyType": self.keyType.jsonValue(),
            "valueType": self.valueType.jsonValue(),
            "valueContainsNull": self.valueContainsNull,
        }

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> MapType:
        key, value = _from_json(json["keyType"]), _from_json(json["valueType"])
        return cls(key, value, json["valueContainsNull"])

    def _nullable(self) -> MapType:
        return MapType(self.keyType._nullable(), self.valueType._nullable())

    def _branches(self) -> list[tuple[str, DataType, str]]:
        nulls = _note("valueContainsNull", self.valueContainsNull)
        return [("key", self.keyType, ""), ("value", self.valueType, nulls)]


class StructField(DataType):
    """A column, or a field of a row inside one."""

    def __init__(
        self,
        name: str,
        dataType: DataType,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        assert isinstance(name, str), f"the name of a field is a string, not {name!r}"
        self.name, self.dataType = name, _checked(dataType)
        self.nullable, self.metadata = nullable, metadata or {}

    def __repr__(self) -> str:
        return f"StructField('{self.name}', {self.dataType}, {self.nullable})"

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "type": self.dataType.jsonValue(),
            "nullable": self.nullable,
            "metadata": self.metadata,
        }

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructField:
        kind = _from_json(json["type"])
        return cls(json["name"], kind, json.get("nullable", True), json.get("metadata"))

    def _named(self, name: str) -> StructField:
        return StructField(name, self.dataType, self.nullable, self.metadata)

    def _nullable(self) -> StructField:
        return StructField(self.name, self.dataType._nullable(), True, self.metadata)


class StructType(DataType):
    """A `Row`: a frame's schema, or the type of a column of rows."""

    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or ())
        assert all(isinstance(field, StructField) for field in self), "expected StructFields"

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        """Appends a field, and gives this same object."""
        if isinstance(field, str):
            if data_type is None:
                raise PySparkValueError(f"the field {field} needs a type")
            kind = self.fromDDL(data_type) if isinstance(data_type, str) else data_type
            field = StructField(field, kind, nullable, metadata)
        self.fields.append(field)
        return self

    def fieldNames(self) -> list[str]:
        return [field.name for field in self]

    @property
    def names(self) -> list[str]:
        return self.fieldNames()

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, slice):
            return StructType(self.fields[key])
        if isinstance(key, str) and key not in self.names:
            raise PySparkKeyError(key)
        return self.fields[self.names.index(key) if isinstance(key, str) else key]

    def __repr__(self) -> str:
        return f"StructType({self.fields})"

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self)}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "struct", "fields": [field.jsonValue() for field in self]}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return cls([StructField.fromJson(field) for field in json["fields"]])

    def toDDL(self) -> str:
        """The columns as `fromDDL` reads them."""
        from firesteel.sql._ddl import columns

        return columns(self)

    def treeString(self, maxDepth: int = 0) -> str:
        """What `printSchema` prints."""
        from firesteel.sql._show import tree

        return tree(self, maxDepth)

    def toNullable(self) -> StructType:
        """The same, with `None` allowed everywhere."""
        return StructType([field._nullable() for field in self])

    _nullable = toNullable

    def _branches(self) -> list[tuple[str, DataType, str]]:
        return [(field.name, field.dataType, _note("nullable", field.nullable)) for field in self]


def _checked(kind: DataType) -> DataType:
    # PySpark raises AssertionError for the common slip of leaving out the parentheses.
    assert isinstance(kind, DataType), f"expected a type such as StringType(), not {kind!r}"
    return kind


def _note(name: str, allowed: bool) -> str:
    return f" ({name} = {str(allowed).lower()})"


def _from_json(json: str | dict[str, Any]) -> DataType:
    if isinstance(json, str):
        return DataType.fromDDL(json)
    for kind in (ArrayType, MapType, StructType):
        if json["type"] == kind.typeName():
            return kind.fromJson(json)
    raise PySparkValueError(f"the type {json['type']} is not supported")


def __getattr__(name: str) -> Any:
    return placeholder("pyspark.sql.types", name)
