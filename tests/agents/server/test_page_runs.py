"""The Runs view, in a browser."""

from playwright.sync_api import expect

from tests.agents.server.studied import log_iterations


def test_a_busy_server_still_offers_its_runs(visitor):
    ann = visitor()
    ann.page.route("**/api/runs", lambda route: route.fulfill(status=429, json={"detail": "busy"}))
    expect(ann.open().page.get_by_role("link", name="Runs")).to_be_visible()
    expect(ann.page.locator("#notice")).to_be_hidden()


def test_the_runs_page_follows_a_run_and_replays_a_match(visitor, runs):
    ann = visitor().open()
    ann.page.get_by_role("link", name="Runs").click()
    expect(ann.page.get_by_role("img", name="Policy loss, from 6 to 2")).to_be_visible()
    log_iterations(runs / "trial", range(4, 7))
    expect(ann.page.get_by_role("img", name="Rating (Elo), from 1,002 to 1,006")).to_be_visible()
    ann.button("Self-play").click()
    ann.sees("O has six in a line")

    ann.page.go_back()
    ann.page.get_by_role("link", name="match.json").click()
    ann.sees("52 games")
    ann.button("Later games").click()
    ann.button("52. random vs heuristic").click()
    ann.sees("random vs heuristic: O won")
