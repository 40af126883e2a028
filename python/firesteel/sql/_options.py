"""Spark's options for reading and writing tables, turned into the native module's settings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from firesteel.errors import PySparkValueError

Settings = dict[str, Any]

FORMATS = ("csv", "json", "parquet", "text")

# These change only how fast Spark is, where it gives up, or how much it reads for a guess.
_HARMLESS = {"maxcolumns", "maxcharspercolumn", "inputbuffersize", "samplingratio", "columnpruning"}
# These are taken with the value that says what happens anyway.
_FIXED = {
    "allowbackslashescapinganycharacter": "false",
    "allowcomments": "false",
    "allownonnumericnumbers": "false",
    "allownumericleadingzeros": "false",
    "allowsinglequotes": "false",
    "allowunquotedcontrolchars": "false",
    "allowunquotedfieldnames": "false",
    "charset": "utf-8",
    "datetimerebasemode": "corrected",
    "dropfieldifallnull": "false",
    "encoding": "utf-8",
    "escapequotes": "true",
    "ignorecorruptfiles": "false",
    "ignoremissingfiles": "false",
    "infertimestamp": "false",
    "int96rebasemode": "corrected",
    "locale": "en-us",
    "partitionoverwritemode": "static",
    "preferdate": "true",
    "prefersdecimal": "false",
    "unescapedquotehandling": "raise_error",
}
# Spark passes over an option that only other formats have, and programs copy them about.
_OF_CSV = {"header", "inferschema", "sep", "delimiter"}
_CORRUPT = "_corrupt_record"
_MODES = {"failfast": "Fail", "dropmalformed": "Drop", "permissive": "Keep"}
_ESCAPES = {"t": "\t", "b": "\b", "f": "\f", "\\": "\\", '"': '"', "'": "'", "u0000": "\0"}


class Options:
    """Options by name, in any letter case. Each is ticked off when it is read."""

    def __init__(self, given: Mapping[str, object], format: str) -> None:
        self.format = format
        self._left = {
            name.lower(): (name, str(value).lower() if isinstance(value, bool) else str(value))
            for name, value in given.items()
            if value is not None
        }

    def has(self, name: str) -> bool:
        return name.lower() in self._left

    def text(self, *names: str) -> str | None:
        """The value of the first of `names` that is set."""
        values = [self._left.pop(name.lower())[1] for name in names if name.lower() in self._left]
        return values[0] if values else None

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.text(name)
        if value is not None and value.lower() not in ("true", "false"):
            raise PySparkValueError(f"the option {name} must be true or false, not {value!r}")
        return default if value is None else value.lower() == "true"

    def byte(self, name: str, default: str) -> int | None:
        value = default if (given := self.text(name)) is None else given
        if len(value.encode()) > 1:
            raise PySparkValueError(f"the option {name} must be one ASCII character, not {value!r}")
        return ord(value) if value.strip("\0") else None

    def finish(self) -> None:
        """Fails if an option that nothing has read might change the result."""
        for key, (name, value) in self._left.items():
            is_harmless = key in _HARMLESS or key in _OF_CSV
            if not is_harmless and _FIXED.get(key) != value.lower().replace("utf8", "utf-8"):
                only = f"other than {_FIXED[key]} " if key in _FIXED else ""
                raise PySparkValueError(
                    f"the option {name} {only}is not supported for {self.format}"
                )


def _spelling(options: Options, zone: str | None) -> Settings:
    spelling: Settings = {"zone": options.text("timeZone") or zone}
    if options.format in ("csv", "json"):
        spelling["date"] = options.text("dateFormat")
        spelling["timestamp"] = options.text("timestampFormat")
        spelling["wall_time"] = options.text("timestampNTZFormat")
    return spelling


def _csv_layout(options: Options) -> Settings:
    separator = options.text("sep", "delimiter")
    unescaped = re.sub(r"\\(u0000|.)", lambda m: _ESCAPES.get(m[1], m[0]), separator or "")
    return {
        "separator": None if separator is None else unescaped,
        "quote": options.byte("quote", '"'),
        "escape": options.byte("escape", "\\"),
        "comment": options.byte("comment", ""),
        "header": options.flag("header"),
        "trim_start": options.flag("ignoreLeadingWhiteSpace"),
        "trim_end": options.flag("ignoreTrailingWhiteSpace"),
        "null": options.text("nullValue") or "",
    }


def _usual_line_end(options: Options) -> None:
    if options.text("lineSep") not in (None, "\n", "\r\n", "\r"):
        raise PySparkValueError(f"the option lineSep must be a line end to read {options.format}")


def for_reading(options: Options, zone: str | None, names: list[str] | None) -> Settings:
    """The native `ReadOptions`, for a schema with these `names` or for none."""
    has_schema = names is not None
    corrupt = options.text("columnNameOfCorruptRecord")
    settings: Settings = {
        "spelling": _spelling(options, zone),
        "malformed": "Fail",
        "corrupt_column": corrupt or _CORRUPT,
        "check_names": False,
    }
    format: Settings
    if options.format in ("csv", "json"):
        _usual_line_end(options)
        # To name a place for bad rows is to ask for them.
        keeps = corrupt is not None or _CORRUPT in (names or ())
        mode = options.text("mode") or ("permissive" if keeps else "failfast")
        if mode.lower() not in _MODES:
            raise PySparkValueError(f"the mode {mode!r} is not one of {', '.join(_MODES).upper()}")
        settings["malformed"] = _MODES[mode.lower()]
    if options.format == "csv":
        layout = _csv_layout(options)
        # Where bad rows are passed over, one stray quote must not take the next rows with it.
        layout["multi_line"] = options.flag("multiLine", settings["malformed"] == "Fail")
        encoding = options.text("encoding", "charset") or "utf-8"
        layout["encoding"] = None if encoding.lower() in ("utf-8", "utf8") else encoding
        words = [options.text(name) for name in ("nanValue", "positiveInf", "negativeInf")]
        settings["spelling"] = {**settings["spelling"], "not_finite": words}
        settings["check_names"] = not options.flag("enforceSchema", has_schema)
        format = {"Csv": {"options": layout, "infer": options.flag("inferSchema")}}
    elif options.format == "json":
        whole, as_text = options.flag("multiLine"), options.flag("primitivesAsString")
        format = {"Json": {"whole": whole, "as_text": as_text}}
    elif options.format == "text":
        format = {"Text": {"whole": options.flag("wholetext"), "line_end": options.text("lineSep")}}
    else:
        settings["check_names"] = not has_schema and not options.has("mergeSchema")
        format = {"Parquet": {"merge": options.flag("mergeSchema")}}
    # A file's suffix or footer names its codec.
    options.text("compression")
    return {**settings, "format": format}


def for_writing(options: Options, zone: str | None, parquet_codec: str) -> Settings:
    """The native `WriteOptions`, as far as options give them."""
    is_parquet = options.format == "parquet"
    codec = options.text("compression", "codec") or (parquet_codec if is_parquet else "none")
    line_end = None if is_parquet else options.text("lineSep") or "\n"
    target: object = "Parquet"
    if options.format == "csv":
        quote_all = options.flag("quoteAll")
        target = {"Csv": {**_csv_layout(options), "quote_all": quote_all, "line_end": line_end}}
        options.flag("multiLine")
    elif options.format == "json":
        keep_nulls = not options.flag("ignoreNullFields", True)
        target = {"Json": {"keep_nulls": keep_nulls, "line_end": line_end}}
    elif options.format == "text":
        target = {"Text": {"line_end": line_end}}
    return {
        "target": target,
        "codec": None if codec.lower() in ("none", "uncompressed") else codec.removesuffix("_raw"),
        "spelling": _spelling(options, zone),
        "file_rows": max(int(options.text("maxRecordsPerFile") or 0), 0) or None,
    }
