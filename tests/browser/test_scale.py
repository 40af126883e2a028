"""Views stay small however much has run. Their size stands in for their speed."""

import json
import re

import pytest
from harness import card, column, every_view, get, show, tile
from playwright.sync_api import expect

TASKS, SLOTS, STRAGGLER, FAILURE = 100_000, 16, 77_777, 12_345
MOST_ELEMENTS = 12_000
SITE = {"name": "map", "file": "many.py", "line": 1}


def write_log(path, events):
    start = {"event": "application_started", "time": 0, "version": 1, "memory": 1 << 30}
    executor = {"event": "executor_added", "time": 0, "node": 0, "host": "one", "slots": SLOTS // 4}
    events = [start, *({**executor, "executor": it} for it in range(4)), *events]
    events.sort(key=lambda event: event["time"])
    events.append({"event": "application_ended", "time": events[-1]["time"]})
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def job(number, start, stages, tasks):
    """The events of a job with a chain of `stages`, the last of which has `tasks`."""
    plan = [{"shuffle": it, "site": SITE, "parents": [it - 1][:it]} for it in range(stages)]
    plan[-1]["shuffle"] = None
    ids, free = {"job": number, "stage": number, "site": SITE}, [start] * SLOTS
    yield {"event": "job_started", "time": start, "plan": {"stages": plan}, **ids}
    yield {"event": "stage_started", "time": start, "tasks": tasks, **ids}
    for task in range(tasks):
        lane = free.index(min(free))
        took = 9_000_000 if task == STRAGGLER else 1000 + task * 7919 % 3000
        place = {"partition": task, "retry": 0, "executor": lane // 4, "slot": lane % 4}
        attempt = {"attempt": number * TASKS + task, "stage": number}
        yield {"event": "task_started", "time": free[lane], **attempt, **place}
        free[lane] += took
        phases = {"read": took // 4, "map": took // 2, "collect": took // 8}
        end = {"outcome": "succeeded", "metrics": {"phases": phases, "input_bytes": took}}
        end |= {"outcome": "failed", "error": "once"} if task == FAILURE else {}
        yield {"event": "task_ended", "time": free[lane], **attempt, **end}
    yield {"event": "stage_ended", "time": max(free), "completed": True, **ids}
    yield {"event": "job_ended", "time": max(free), "outcome": "succeeded", **ids}


@pytest.mark.smoke
def test_100_000_tasks(commands, page):
    url = commands.history(write_log(commands.folder / "many.jsonl", job(0, 0, 1, TASKS)))
    page.goto(url)
    expect(tile(page, "Tasks done")).to_contain_text("99,999")
    for view in every_view(page):
        assert page.locator("*").count() < MOST_ELEMENTS, view
    assert len(get(url, "/export")[2]) < 5 << 20

    show(page, "stage/0")
    expect(column(page, "tasks", "Task").first).to_have_text(str(STRAGGLER))
    timeline = card(page, "Timeline")
    tips = timeline.locator(".target").evaluate_all("all => all.map(it => it.dataset.tip)")
    shown = [re.match(r"([\d,]+) tasks|Task", tip)[1] or "1" for tip in tips]
    assert sum(int(it.replace(",", "")) for it in shown) == TASKS
    expect(timeline.locator(".chart rect[fill='#E0444E']").last).to_be_visible()

    page.get_by_role("link", name="Started at").click()
    page.get_by_role("link", name="Last").click()
    expect(page.locator(".pager")).to_contain_text("99,976 to 100,000 of 100,000")

    for _ in range(2):
        area = timeline.locator(".zoom")
        area.scroll_into_view_if_needed()
        box, before = area.bounding_box(), area.get_attribute("data-to")
        page.mouse.move(box["x"] + 100, box["y"] + 10)
        page.mouse.down()
        page.mouse.move(box["x"] + 140, box["y"] + 10, steps=2)
        page.mouse.up()
        expect(area).not_to_have_attribute("data-to", before)
    expect(timeline.locator(".target[data-tip^='Task ']").nth(100)).to_be_attached()
    page.get_by_role("link", name="Zoom out").click()
    expect(timeline.locator(".target")).to_have_count(len(tips))


def test_a_thousand_jobs_and_a_long_lineage(commands, page):
    jobs = (job(it, it * 100_000, 3000 if it == 999 else 2, 40) for it in range(1000))
    log = write_log(commands.folder / "long.jsonl", (event for it in jobs for event in it))
    page.goto(commands.history(log))
    expect(page.locator(".pager")).to_contain_text("1 to 25 of 1,000")
    show(page, "job/999")
    expect(card(page, "Stage graph")).to_contain_text("Only the last 60 stages")
    expect(page.locator("a.node")).to_be_in_viewport()

    page.goto(commands.export(log))
    assert (commands.folder / "report.html").stat().st_size < 16 << 20
    expect(tile(page, "Tasks done")).to_have_text("40,000")
    show(page, "stage/0")
    expect(card(page, "Not here")).to_contain_text("The event log has the others")


def test_no_choice_in_an_address_breaks_a_view(commands, tour):
    url, numbers = commands.history(tour), ["0", "1", "-1", "x", str(2**32 - 1), str(2**64 - 1)]
    for first in numbers:
        for second in numbers:
            choices = f"from={first}&to={second}&width={first}&tasks-page={second}&tasks-by={first}"
            status, _, text = get(url, f"/view?view=stage/0&{choices}")
            assert (status, "Timeline of tasks" in text) == (200, True), choices
