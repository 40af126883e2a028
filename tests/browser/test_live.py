"""The page of a program that is running."""

import re
import signal
import socket

import pytest
from harness import card, column, show, tile
from playwright.sync_api import expect

pytestmark = pytest.mark.smoke


def start_gated(commands, page):
    settings = ("--conf", "spark.ui.enabled=true", "--conf", "spark.ui.port=4567")
    program = commands.serve("submit", "--threads", "2", *settings, commands.program("gated.py"))
    assert program.stdout.readline().strip() == program.url == "http://127.0.0.1:4567"
    page.goto(program.url)
    expect(card(page, "What is it doing?")).to_contain_text("No job is running")
    print(file=program.stdin, flush=True)
    expect(card(page, "What is it doing?")).to_contain_text("3/4 tasks")
    return program


def open_gate(commands, text=""):
    (commands.folder / "almost").write_text(text)
    (commands.folder / "almost").rename(commands.folder / "go")


def test_a_job_is_followed_to_its_end_and_the_tab_outlives_the_program(commands, page):
    program = start_gated(commands, page)
    expect(page).to_have_title("gated.py · running · Firesteel")
    expect(card(page, "What is it doing?")).to_contain_text("reduceByKey gated.py:21")
    expect(card(page, "What is it doing?")).to_contain_text("Task 3 has run the longest")
    show(page, "job/0")
    expect(page.locator(".node .end")).to_have_text(["running", "waiting"])

    open_gate(commands)
    assert program.communicate()[0] == "[(0, 3.0)]\n"
    expect(page.locator(".node .end")).to_have_text(["succeeded", "succeeded"])
    expect(page).to_have_title("gated.py · ended · Firesteel")
    page.locator("a.node").first.click()
    expect(card(page, "Tasks")).to_be_visible()
    expect(column(page, "tasks", "State")).to_have_text(["succeeded"] * 4)

    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    download.value.save_as(commands.folder / "saved.html")
    page.goto((commands.folder / "saved.html").as_uri())
    expect(tile(page, "Tasks done")).to_have_text("6")


def test_a_failure_shows_its_cause_and_traceback_though_it_ends_the_program(commands, page):
    program = start_gated(commands, page)
    open_gate(commands, "fail")
    assert program.wait() == 1
    expect(page).to_have_title("gated.py · failed · Firesteel")
    why = card(page, "Why did it fail?")
    expect(why.locator("h3")).to_have_text(re.compile("^ZeroDivisionError: .*division by zero$"))
    expect(why.locator("pre")).to_contain_text('gated.py", line 15, in wait')
    show(page, "job/0")
    expect(page.locator(".node .end")).to_have_text(["failed", "not run"])
    show(page, "failures")
    expect(column(page, "attempts", "Task")).to_have_text(["3"])


def test_a_streaming_job_shows_its_status_and_counters(commands, page):
    (commands.folder / "in").write_text("a\nb\n")
    (commands.folder / "mapper").write_text(
        "echo reporter:status:at the gate >&2; echo reporter:counter:Gate,Passed,1200 >&2\n"
        f"until [ -e {commands.folder}/go ]; do sleep 0.05; done; cat\n"
    )
    job = ("-input", "in", "-output", "out", "-mapper", f"sh {commands.folder}/mapper")
    program = commands.serve("streaming", *job, "--ui", "-D", "mapreduce.job.maps=1")
    assert program.url == "http://127.0.0.1:4040"
    page.goto(program.url)
    expect(card(page, "What is it doing?")).to_contain_text("at the gate")
    open_gate(commands)
    assert program.wait() == 0
    show(page, "counters")
    expect(page.locator("#counters tr", has_text="Passed")).to_have_text("GatePassed1,200")


def test_a_tab_that_never_answers_does_not_keep_the_program(commands, page):
    program = start_gated(commands, page)
    with socket.create_connection(("127.0.0.1", 4567)) as silent:
        silent.sendall(b"GET /last HTTP/1.1\r\nHost: localhost\r\n\r\n")
        show(page, "memory")
        open_gate(commands)
        assert program.wait() == 0
    expect(page).to_have_title("gated.py · ended · Firesteel")


def test_a_tab_says_so_when_the_program_is_killed(commands, page, complaints):
    program = start_gated(commands, page)
    program.send_signal(signal.SIGKILL)
    open_gate(commands)
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(tile(page, "Tasks done")).to_contain_text("3")
    page.close()
    complaints[:] = [it for it in complaints if "net::ERR_" not in it]
