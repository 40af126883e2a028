"""Programs branch on the version of PySpark, so that is the one that the package reports."""

SPARK_VERSION = __version__ = "4.3.0"
