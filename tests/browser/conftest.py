"""A browser whose console must stay clean, and commands that end with their test."""

import os
import shutil
import socket

import pytest
from harness import PATIENCE_MS, Commands
from playwright.sync_api import expect, sync_playwright


def pytest_sessionstart():
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]:
        pytest.exit("start these tests with tests/browser/run", returncode=2)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def complaints():
    """What the browser has logged or thrown. A test that expects some clears the list."""
    complaints = []
    yield complaints
    assert complaints == []


@pytest.fixture
def commands(tmp_path):
    with Commands(tmp_path) as commands:
        yield commands


@pytest.fixture
def page(browser, complaints, commands):
    """A tab, which closes before the commands end."""
    with browser.new_context(viewport={"width": 1320, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        yield page


@pytest.fixture(scope="session")
def tour(tmp_path_factory):
    """The log of a program with a cache, a join, a skewed key, spills and a failure."""
    with Commands(tmp_path_factory.mktemp("tour")) as commands:
        return commands.log_of("submit", "--memory", "32M", commands.program("orders.py"), status=1)
