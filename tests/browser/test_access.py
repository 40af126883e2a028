"""Who may see the page, and that users' text stays text."""

import json
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import card, every_view, get
from playwright.sync_api import expect

pytestmark = pytest.mark.smoke

PATHS = ["/", "/view?view=overview", "/export", "/last", "/leave", "/other"]
MARKUP = "\"'></template></script></svg></pre><img src=x onerror=console.log(1)><i class=mark>&lt;"


def listening():
    """The addresses of the sockets that listen in this namespace, as the kernel writes them."""
    rows = [row.split() for it in Path("/proc/net").glob("tcp*") for row in it.open()]
    return {row[1] for row in rows if row[3] == "0A"}


def test_nothing_listens_unless_the_page_is_asked_for(commands):
    before = listening()
    (commands.folder / "look.py").write_text(
        "import pyspark, pathlib, sys\n"
        "sc = pyspark.SparkContext()\n"
        "listening = pathlib.Path('/proc/net/tcp').read_text().count(' 0A ')\n"
        "print(sc.uiWebUrl, listening, *sys.argv[1:])\n"
    )
    assert commands.run("submit", "look.py", "--ui").stdout == f"None {len(before)} --ui\n"
    asked = commands.run("submit", "--ui", "look.py").stdout
    assert asked == f"http://127.0.0.1:4040 {len(before) + 1}\n"


def test_it_binds_to_loopback_and_moves_on_from_a_taken_port(commands, tour):
    with socket.create_server(("127.0.0.1", 4040)):
        before = listening()
        assert commands.serve("history", tour).url == "http://127.0.0.1:4041"
        assert listening() - before == {f"0100007F:{4041:04X}"}


def test_only_loopback_names_are_answered(commands, tour):
    url = commands.history(tour)
    for host in ["127.0.0.1:9", "localhost", "LOCALHOST:4040", "[::1]:4040"]:
        assert get(url, "/", host)[0] == 200
    for host in [
        "example.test",
        "localhost.example.test",
        "127.0.0.1.example.test",
        "192.0.2.1",
        "",
    ]:
        for path in PATHS:
            status, _, text = get(url, path, host)
            assert (status, "orders" in text) == (403, False)


@pytest.mark.parametrize("address", ["192.0.2.1:0", "0.0.0.0:0"])
def test_any_other_address_needs_the_token(commands, page, tour, address):
    url, other = (commands.history(tour, address) for _ in range(2))
    token, others = (urlsplit(it).query for it in (url, other))
    for path in PATHS:
        for wrong in ["", "token=", token[:-1], token + "0", others]:
            assert get(url, f"{path}{'&' if '?' in path else '?'}{wrong}")[0] == 403
    assert get(url, f"/?{token}", "example.test")[0] == 403
    assert token.removeprefix("token=") not in get(url, f"/export?{token}")[2]
    page.goto(url.replace("127.0.0.1", "192.0.2.1"))
    page.get_by_role("link", name="Memory").click()
    expect(card(page, "Cache")).to_be_visible()


def test_only_the_pages_own_script_may_run(commands, page, tour, complaints):
    for url in (commands.history(tour), commands.export(tour)):
        page.goto(url)
        with page.expect_console_message(lambda it: "Content Security Policy" in it.text):
            page.evaluate(
                "document.body.append(Object.assign(document.createElement('script'),"
                " { textContent: 'window.ran = true' }))"
            )
        assert page.evaluate("window.ran") is None
    complaints.clear()


def with_markup(value, name=None):
    """An event with markup in every text that a user or another machine chose."""
    if isinstance(value, dict):
        if name in ("settings", "counters"):
            return {MARKUP: MARKUP if name == "settings" else {MARKUP: 1}}
        return {key: with_markup(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_markup(inner) for inner in value]
    if isinstance(value, str) and name not in ("event", "outcome"):
        return f"{MARKUP}\n{MARKUP}"
    return value


@pytest.mark.parametrize("way", ["history", "export"])
def test_names_keys_and_errors_stay_text(commands, page, tour, way):
    events = [{"counters": {}, **json.loads(line)} for line in tour.read_text().splitlines()]
    log = commands.folder / "markup.jsonl"
    log.write_text("".join(json.dumps(with_markup(event)) + "\n" for event in events))
    page.goto(getattr(commands, way)(log))
    expect(card(page, "Why did it fail?").locator("h3")).to_have_text(MARKUP)
    expect(card(page, "Why is it slow?")).to_contain_text(f"The key {MARKUP}")
    page.locator(".application").hover()
    expect(page.locator("#tip")).to_contain_text(MARKUP)
    assert page.title().startswith(MARKUP)
    for view in every_view(page):
        assert MARKUP in page.locator("main").text_content(), view
        assert page.locator("img, .mark").count() == 0, view
