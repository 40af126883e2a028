"""Runs the command as users do, and finds the way around its page."""

import http.client
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

PATIENCE_MS = 90_000
TABS = ["overview", "timeline", "memory", "counters", "failures", "settings"]


class Commands:
    """Runs `firesteel` in one folder, and kills what is still running at the end."""

    def __init__(self, folder):
        self.folder, self.started = folder, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            with process:
                process.kill()

    def program(self, name):
        """Copies one of the programs here, and gives its name."""
        shutil.copy(Path(__file__).with_name("programs") / name, self.folder)
        return name

    def run(self, *arguments, status=0):
        done = subprocess.run(
            ["firesteel", *arguments], cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    def log_of(self, command, *arguments, status=0):
        self.run(command, "--threads", "4", "--event-log", "logs", *arguments, status=status)
        return max((self.folder / "logs").iterdir(), key=lambda log: log.stat().st_mtime_ns)

    def serve(self, *arguments):
        """Starts a command, and gives it with the address that it prints as `url`."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(["firesteel", *arguments], cwd=self.folder, text=True, **pipes)
        self.started.append(process)
        line = process.stderr.readline()
        assert " is at http" in line, line + process.stderr.read()
        process.url = re.search(r"http://\S+", line)[0]
        return process

    def history(self, log, address="0"):
        return self.serve("history", log, f"--ui={address}").url

    def export(self, log):
        self.run("history", log, "--export", "report.html")
        return (self.folder / "report.html").as_uri()


def show(page, view):
    page.evaluate("view => { location.hash = view }", view)
    expect(page.locator("#root")).to_have_attribute("data-view", view)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def tile(page, name):
    return page.locator(".tiles div", has=page.get_by_text(name, exact=True)).locator("dd")


def column(page, table, title):
    titles = page.locator(f"#{table} th").all_text_contents()
    return page.locator(f"#{table} td:nth-child({titles.index(title) + 1})")


def every_view(page):
    """Shows the tabs, and each job and stage that a view links to."""
    views = list(TABS)
    for view in views:
        show(page, view)
        yield view
        links = page.locator("a[href]").evaluate_all("all => all.map(a => a.getAttribute('href'))")
        views.extend(sorted({link[1:].partition("?")[0] for link in links} - set(views)))


def get(url, path, host=None):
    """The status, headers and text of a response."""
    address = urlsplit(url).netloc
    with closing(http.client.HTTPConnection(address)) as connection:
        connection.request("GET", path, headers={"Host": address if host is None else host})
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode()
