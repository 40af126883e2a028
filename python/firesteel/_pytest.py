"""`pytest --firesteel` runs a PySpark test suite on Firesteel."""

from __future__ import annotations

from typing import TYPE_CHECKING

from firesteel import install_as_pyspark

if TYPE_CHECKING:
    import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--firesteel", action="store_true", help="make pyspark mean Firesteel")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.firesteel:
        install_as_pyspark()
