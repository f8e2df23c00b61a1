"""The Runs view, in a browser."""

import re
import shutil

import pytest
from filelock import FileLock
from playwright.sync_api import expect

from hexenv import Record, save_games
from tests.agents.server.browsing import DESKTOP, PHONE
from tests.agents.server.studied import MARKUP, MISSED, log_iterations

IN_STUDY = re.compile("#study")
AS_O = {"opponent": "heuristic", "playercross": "heuristic", "playercircle": "model"}
SAMPLES = [
    Record(MISSED, metadata=AS_O | {"iteration": 3}),
    Record(MISSED[:9], 0, {"opponent": "self"}),
    Record(MISSED[:5], None, {"opponent": "heuristic"}),
    Record(MISSED[:3], None, AS_O | {"playercross": MARKUP}),
]


@pytest.fixture
def run(runs):
    """The newest run, with three iterations and no games."""
    (run := runs / "second").mkdir()
    log_iterations(run, range(1, 4))
    yield run
    shutil.rmtree(run)


def link(visitor, name):
    return visitor.page.get_by_role("link", name=name)


def heading(visitor):
    return visitor.page.get_by_role("heading", level=1)


def chart(visitor, name):
    return visitor.page.get_by_role("img", name=name)


def test_a_busy_server_still_offers_its_runs(visitor):
    ann = visitor()
    ann.page.route("**/api/runs", lambda route: route.fulfill(status=429, json={"detail": "busy"}))
    expect(link(ann.open(), "Runs")).to_be_visible()
    expect(ann.page.locator("#notice")).to_be_hidden()


def test_a_run_is_followed_while_it_is_live(visitor, run):
    with FileLock(run / ".lock"):
        ann = visitor().open("/#runs")
        state = ann.page.locator("#panel").get_by_role("status")
        expect(state).to_have_text("Live")
        expect(link(ann, "second")).to_contain_text("live")
        expect(chart(ann, "Policy loss, from 6 to 2")).to_be_visible()
        ann.sees("No game has ended yet")
        save_games(run / "games.jsonl", SAMPLES)
        log_iterations(run, range(4, 7))
        expect(chart(ann, "Rating (Elo), from 1,002 to 1,006")).to_be_visible()
        ann.button("2. Self-play").focus()
        save_games(run / "games.jsonl", SAMPLES[1:])
    expect(state).to_have_text("Not running")
    expect(ann.button("2. Against the heuristic")).to_be_focused()
    ann.button("1. Self-play").click()
    ann.page.wait_for_url(IN_STUDY)
    expect(ann.turns).to_have_count(5)


@pytest.mark.parametrize(("device", "theme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_a_sample_game_names_the_models_side_and_its_ending(visitor, run, device, theme):
    save_games(run / "games.jsonl", SAMPLES)
    with FileLock(run / ".lock"):
        ann = visitor(device | {"color_scheme": theme}).open("/#runs")
        expect(ann.button("1. heuristic (X) vs model (O)")).to_contain_text(
            "O won with a six, 22 stones, iteration 3"
        )
    expect(ann.button("2. Self-play")).to_contain_text("X won by proof")
    expect(ann.button("sides not recorded")).to_contain_text("No winner at the stone limit")
    ann.sees("not played out to its six")
    ann.sees(f"4. {MARKUP} (X)")
    assert ann.page.locator("#panel").evaluate("(it) => it.scrollWidth <= it.clientWidth")
    assert ann.barriers() == []


def test_a_damaged_file_hides_only_its_own_part(visitor, run, runs):
    (run / "games.jsonl").write_text('{"moves": [[0, 0], [0, 0]]}')
    (run / "cut.json").write_text((runs / "match.json").read_text()[:500])
    ann = visitor().open("/#runs")
    link(ann, "second/cut.json").click()
    ann.sees("cut.json cannot be read")
    link(ann, re.compile("^second (run|live)")).click()
    ann.sees("games.jsonl cannot be read: line 1")
    expect(chart(ann, "Policy loss")).to_be_visible()

    save_games(run / "games.jsonl", SAMPLES)
    (run / "metrics.jsonl").write_bytes(b"\0\0\0\n")
    ann.sees("metrics.jsonl is damaged")
    expect(ann.button("2. Self-play")).to_be_visible()
    expect(ann.page.get_by_text("games.jsonl cannot be read")).to_be_hidden()


def test_a_bounded_run_has_its_curves_and_says_why_it_has_no_games(visitor, run):
    save_games(run / "games.jsonl", Record(MISSED[:3], board_radius=5))
    ann = visitor().open("/#runs")
    ann.sees("only the infinite board")
    expect(chart(ann, "Policy loss")).to_be_visible()


def test_back_returns_to_the_same_entry_page_and_game_by_keyboard_alone(visitor):
    ann = visitor().open("/#runs")
    keys = ann.page.keyboard
    link(ann, "match.json").press("Enter")
    expect(heading(ann)).to_be_focused()
    ann.sees("Games 1 to 50 of 52")
    assert ann.barriers() == []
    for key in ("Tab", "Tab", "Enter"):  # past the report, to "Later games"
        keys.press(key)
    expect(ann.button("51. heuristic (X) vs random (O)")).to_be_focused()
    keys.press("Tab")
    keys.press("Enter")
    ann.page.wait_for_url(IN_STUDY)
    ann.sees("random vs heuristic")

    ann.page.go_back()
    expect(ann.button("52. random (X) vs heuristic (O)")).to_be_focused()
    ann.page.reload()
    ann.sees("Games 51 to 52 of 52")
    link(ann, "Play").click()
    link(ann, "Runs").click()
    ann.sees("Games 51 to 52 of 52")


def test_back_returns_to_a_run_that_is_no_longer_the_newest(visitor, runs, request):
    ann = visitor().open("/#runs")
    ann.button("Self-play").click()
    ann.page.wait_for_url(IN_STUDY)
    request.getfixturevalue("run")
    ann.page.go_back()
    expect(link(ann, "second")).to_be_visible()
    expect(heading(ann)).to_have_text("trial")


def test_an_address_past_the_last_page_or_of_a_deleted_run_is_explained(visitor):
    ann = visitor().open("/#runs/0123")
    expect(heading(ann)).to_have_text("That run or match is not here")
    ann.open(link(ann, "match.json").get_attribute("href") + "/99")
    ann.sees("Games 51 to 52 of 52")
    assert ann.page.url.endswith("/2")


def test_an_outage_leaves_the_view_as_it_was_and_passes(visitor, run):
    ann = visitor().open("/#runs")
    expect(chart(ann, "Policy loss, from 6 to 2")).to_be_visible()
    ann.page.route("**/api/runs**", lambda route: route.abort())
    ann.sees("The server cannot be reached")
    expect(chart(ann, "Policy loss, from 6 to 2")).to_be_visible()
    log_iterations(run, [6])
    ann.page.unroute_all()
    expect(chart(ann, "Policy loss, from 6 to 1")).to_be_visible()
    expect(ann.page.locator("#trouble")).to_be_hidden()
