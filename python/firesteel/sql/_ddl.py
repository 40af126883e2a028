"""Types and columns as SQL writes them: `name STRING NOT NULL, tags ARRAY<STRING>`."""

import re
from typing import NoReturn

from firesteel.errors import ParseException
from firesteel.sql import types
from firesteel.sql.types import ArrayType, DataType, DecimalType, MapType, StructField, StructType

_TOKEN = re.compile(r"""\w+|`(?:[^`]|``)*`|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\S""")
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_MOST_DIGITS = 38
_ATOMS: dict[str, type[DataType]] = {
    "bigint": types.LongType,
    "binary": types.BinaryType,
    "boolean": types.BooleanType,
    "byte": types.ByteType,
    "date": types.DateType,
    "double": types.DoubleType,
    "float": types.FloatType,
    "int": types.IntegerType,
    "integer": types.IntegerType,
    "long": types.LongType,
    "real": types.FloatType,
    "short": types.ShortType,
    "smallint": types.ShortType,
    "string": types.StringType,
    "timestamp": types.TimestampType,
    "timestamp_ltz": types.TimestampType,
    "timestamp_ntz": types.TimestampNTZType,
    "tinyint": types.ByteType,
    "void": types.NullType,
}


def parse(text: str) -> DataType:
    """A single type, or a struct if the text lists columns."""
    parser = _Parser(text)
    kind = parser.fields() if parser.lists_columns() else parser.type()
    if parser.peek():
        parser.fail("the end")
    return kind


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._ahead: list[str] = ["", "", *reversed(_TOKEN.findall(text))]

    def lists_columns(self) -> bool:
        """A column may be called `date`, so it takes two words to tell."""
        first, second = self.peek(), self._ahead[-2].lower()
        return second not in ("", "<", "(") and (first, second) != ("interval", "day")

    def peek(self) -> str:
        return self._ahead[-1].lower()

    def fail(self, expected: str) -> NoReturn:
        found = repr(self._ahead[-1]) if self.peek() else "the end"
        raise ParseException(f"expected {expected} but found {found} in {self._text!r}")

    def accept(self, *words: str) -> bool:
        """Passes one of `words`, if it comes next."""
        return self.peek() in words and bool(self._ahead.pop())

    def expect(self, *sequence: str) -> None:
        for word in sequence:
            if not self.accept(word):
                self.fail(repr(word))

    def fields(self) -> StructType:
        fields = [self.field()]
        while self.accept(","):
            fields.append(self.field())
        return StructType(fields)

    def field(self) -> StructField:
        if not re.fullmatch(r"(?s)\w+|`.*`", self.peek()):
            self.fail("a name")
        name = unquoted(self._ahead.pop())
        self.accept(":")
        field = StructField(name, self.type())
        if self.accept("not"):
            self.expect("null")
            field.nullable = False
        if self.accept("comment"):
            if len(self.peek()) < 2 or self.peek()[0] not in "'\"":
                self.fail("a comment in quotes")
            field.metadata["comment"] = re.sub(r"\\(.)", r"\1", self._ahead.pop()[1:-1])
        return field

    def type(self) -> DataType:
        if self.peek() in _ATOMS:
            return _ATOMS[self._ahead.pop().lower()]()
        if self.accept("decimal", "dec", "numeric"):
            return self.decimal()
        if self.accept("interval"):
            self.expect("day", "to", "second")
            return types.DayTimeIntervalType()
        container = self.peek()
        if not self.accept("array", "map", "struct"):
            self.fail("a type that Firesteel has, such as string, int or double,")
        self.expect("<")
        kind: DataType
        if container == "struct":
            kind = StructType() if self.peek() == ">" else self.fields()
        elif container == "array":
            kind = ArrayType(self.type())
        else:
            key = self.type()
            self.expect(",")
            kind = MapType(key, self.type())
        self.expect(">")
        return kind

    def decimal(self) -> DecimalType:
        if not self.accept("("):
            return DecimalType()
        precision = self.number(_MOST_DIGITS)
        scale = self.number(precision) if self.accept(",") else 0
        self.expect(")")
        return DecimalType(precision, scale)

    def number(self, most: int) -> int:
        if not self.peek().isdecimal() or int(self.peek()) > most:
            self.fail(f"a number up to {most}")
        return int(self._ahead.pop())


def unquoted(name: str) -> str:
    """The name itself, of one that may be in backquotes."""
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def columns(schema: StructType) -> str:
    return ",".join(_field(field, " ") for field in schema)


def _field(field: StructField, separator: str) -> str:
    name = field.name
    if not _PLAIN_NAME.fullmatch(name):
        name = f"`{name.replace('`', '``')}`"
    text = f"{name}{separator}{_type(field.dataType)}{'' if field.nullable else ' NOT NULL'}"
    if "comment" in field.metadata:
        text += " COMMENT '{}'".format(re.sub(r"['\\]", r"\\\g<0>", field.metadata["comment"]))
    return text


def _type(kind: DataType) -> str:
    match kind:
        case StructType():
            return f"STRUCT<{', '.join(_field(field, ': ') for field in kind)}>"
        case ArrayType():
            return f"ARRAY<{_type(kind.elementType)}>"
        case MapType():
            return f"MAP<{_type(kind.keyType)}, {_type(kind.valueType)}>"
    return kind.simpleString().upper()
