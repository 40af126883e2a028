"""The page of a saved log, served and exported."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from harness import card, column, every_view, show, tile
from playwright.sync_api import expect

pytestmark = pytest.mark.smoke


@pytest.fixture(params=["history", "export"])
def toured(request, commands, page, tour):
    page.goto(getattr(commands, request.param)(tour))
    return page


def test_the_views_tell_what_the_program_did(toured, tour):
    page = toured
    expect(page).to_have_title("orders · failed · Firesteel")
    expect(card(page, "Why did it fail?").locator("h3")).to_have_text(
        "ValueError: invalid literal for int() with base 10: 'n/a'"
    )
    expect(card(page, "Why is it slow?")).to_contain_text("The key 'guest' has 60% of the records")
    expect(column(page, "jobs", "State")).to_have_text(["failed", "succeeded", "succeeded"])
    events = [json.loads(line) for line in tour.read_text().splitlines()]
    done = [it for it in events if it["event"] == "task_ended" and it["outcome"] == "succeeded"]
    expect(tile(page, "Tasks done")).to_have_text(re.compile(rf"^{len(done)}\D"))

    show(page, "job/0")
    expect(page.locator(".node .end")).to_have_text(["succeeded"] * 4)
    expect(page.locator(".arrow")).to_have_count(3)
    reader = page.locator(".node", has_text="textFile orders.py:33")
    expect(reader.locator(".cached")).to_have_count(1)
    reader.click()
    expect(card(page, "Tasks")).to_be_visible()
    expect(column(page, "tasks", "Input")).to_have_text([re.compile("orders.csv")] * 12)
    expect(card(page, "Partition sizes").locator(".target")).to_have_count(12)
    card(page, "Timeline").locator(".target").first.hover()
    expect(page.locator("#tip")).to_contain_text(re.compile(r"of stage \d.*map: ", re.S))

    show(page, "job/1")
    expect(page.locator(".node .end")).to_have_text(["skipped"] * 3 + ["succeeded"])
    show(page, "job/2")
    expect(page.locator(".node .spared")).to_have_text(
        ["textFile orders.py:33", "map orders.py:33"]
    )
    show(page, "memory")
    expect(column(page, "cache", "Partitions")).to_have_text(["12"])
    expect(tile(page, "Budget")).to_contain_text("32.0 MiB")
    expect(column(page, "spills", "Stage").first).to_be_visible()
    show(page, "stage/99")
    expect(card(page, "Not here")).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_the_window(commands, page, tour, scheme):
    """With SCREENSHOTS set to a folder, it also leaves a picture of each."""
    page.emulate_media(color_scheme=scheme)
    page.goto(commands.history(tour))
    for view in every_view(page):
        expect(card(page, "Not here")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        if folder := os.environ.get("SCREENSHOTS"):
            name = f"{view.replace('/', '-')}-{scheme}.png"
            page.screenshot(path=Path(folder, name), full_page=True)


def test_an_export_asks_for_nothing_but_itself(commands, page, tour):
    asked, url = [], commands.export(tour)
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url)
    assert {"job/2", "stage/5"} <= set(every_view(page))
    assert asked == [url]


def test_an_rdd_that_has_left_the_cache_is_still_listed(commands, page):
    (commands.folder / "brief.py").write_text(
        "import pyspark\n"
        "numbers = pyspark.SparkContext().range(1000, numSlices=3).cache()\n"
        "numbers.count()\n"
        "numbers.unpersist().count()\n"
    )
    page.goto(commands.export(commands.log_of("submit", "brief.py")) + "#memory")
    expect(page.locator("#cache tbody tr")).to_contain_text("cache brief.py:2dropped3")


def test_a_log_that_a_crash_cut_off_shows_what_was_running(commands, page, tour):
    text = tour.read_text()
    (commands.folder / "cut.jsonl").write_text(text[: text.index('"task_ended"') + 20])
    page.goto(commands.history("cut.jsonl"))
    expect(page).to_have_title("orders · cut off · Firesteel")
    expect(card(page, "What was it doing when the log ended?")).to_contain_text("0/12 tasks")
    assert "stage/0" in list(every_view(page))


def test_a_folder_stands_for_its_latest_log_until_ctrl_c(commands):
    (commands.folder / "words").write_text("a b a\n")
    os.utime(commands.log_of("wordcount", "words"), (0, 0))
    latest = commands.log_of("sort", "words")
    commands.run("history", "logs", "-o", "report.html")
    assert "sort --threads" in (commands.folder / "report.html").read_text()
    server = commands.serve("history", latest)
    server.send_signal(signal.SIGINT)
    assert server.wait() == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nothing.jsonl"], "No such file"),
        (["notes.txt"], "not a Firesteel event log"),
        (["."], "it has no event log"),
        (["TOUR", "--export", "notes.txt"], "File exists"),
        (["TOUR", "--ui=192.0.2.2"], "cannot serve the page on 192.0.2.2:4040"),
    ],
)
def test_bad_input_gets_one_line(commands, tour, arguments, cause):
    notes = commands.folder / "notes.txt"
    notes.write_text("mine\n")
    error = commands.run("history", *(tour if it == "TOUR" else it for it in arguments), status=1)
    assert cause in error.stderr
    assert error.stderr.count("\n") == 1
    assert notes.read_text() == "mine\n"
