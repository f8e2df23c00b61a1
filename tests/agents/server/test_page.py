"""The page in a real Chromium, against a real server."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from agents import Bot
from hexenv import HexGame, load_games
from hexenv.game import scene_of
from tests.agents.server.browsing import Visitor
from tests.agents.server.serving import PATIENCE, WON, connect, serving
from tests.agents.server.studied import MARKUP, MISSED, TWO_THREES, fill_runs_folder, log_iterations
from tests.rules import wander

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP = {"viewport": {"width": 1000, "height": 700}}
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return fill_runs_folder(tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def url(tmp_path_factory, runs):
    with serving(tmp_path_factory.mktemp("data"), runs=runs) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "these tests need chromium on PATH: run `make chromium`"
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visitor(browser, url):
    """Makes visitors, and fails the test if any of their pages had a fault."""
    visitors = []

    def make(device=DESKTOP, at=url):
        visitors.append(Visitor(browser.new_context(**device), at))
        visitors[-1].page.set_default_timeout(1000 * PATIENCE)
        return visitors[-1]

    yield make
    for each in visitors:
        each.page.context.close()
    assert [fault for each in visitors for fault in each.faults] == []


def moves_at(url, table):
    with connect(url) as client:
        return [tuple(cell) for cell in client.get(f"/api/games/{table}").json()["moves"]]


def test_a_whole_game_against_a_bot(visitor, url):
    ann, adviser = visitor().open(), Bot.alphabeta(depth=2, seed=0)
    ann.page.get_by_label("Opponent").select_option("random")
    table = ann.start("O, second")
    ann.sees("Your turn, 2 stones left")
    ann.click((0, 0))
    ann.sees("That cell is taken")
    ann.click((3, 3))
    ann.sees("Your turn, 1 stone left")
    ann.button("Take back").click()
    ann.sees("Your turn, 2 stones left")

    while not (game := HexGame.from_moves(moves_at(url, table))).is_over:
        ann.click(adviser.best_move(game))
        expect(ann.status).not_to_contain_text(f"{game.stones_left} stone")
        expect(ann.status).to_contain_text(re.compile("Your turn|won"))
    ann.sees("You won with six in a line")
    assert next(load_games(ann.download("Export HTTTX"))).moves == game.moves
    ann.button("Copy for HeXO").click()
    ann.sees("Paste it")
    ann.button("Study this game").click()
    ann.sees(f"O won, {len(game.moves)} moves")


def test_two_people_play_while_a_third_watches(visitor, url):
    ann = visitor().open()
    table = ann.start("A friend", name=MARKUP)
    expect(ann.page.get_by_label("Spectator link")).to_be_hidden()  # It would give the seat away.
    bob = visitor(PHONE).open(ann.page.get_by_label("Invitation link").input_value())
    bob.page.get_by_label("Your name").fill("Bob")
    bob.button("Play as O").tap()
    ann.sees("Link for spectators")
    watcher = visitor().open(ann.page.get_by_label("Spectator link").input_value())
    watcher.sees("Bob")
    expect(watcher.button("Play as")).to_be_hidden()

    width = bob.cell_width()
    bob.pinch(200, 150, 100)
    assert bob.cell_width() == pytest.approx(width / 2)
    watcher.click((2, 2))
    bob.tap((2, 2), (2, 2))  # It is not his turn.
    ann.click(WON[0])
    for stone in range(1, len(WON), 4):
        bob.sees("Your turn, 2 stones left")
        bob.tap(WON[stone])
        bob.sees("Tap again to place")
        bob.tap(WON[stone], WON[stone + 1], WON[stone + 1])
        ann.sees("Your turn, 2 stones left")
        ann.click(*WON[stone + 2 : stone + 4])

    ann.sees("You won with six in a line")
    for other in (bob, watcher):
        other.sees(f"{MARKUP} won with six in a line")
        expect(other.turns).to_have_count(7)
    assert moves_at(url, table) == WON
    assert bob.page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_a_seat_survives_a_reload_and_a_restart(visitor, tmp_path):
    with serving(tmp_path) as url:
        ann = visitor(at=url).open()
        table = ann.start("A bot", "O, second")
        ann.sees("Your turn, 2 stones left")
        ann.page.reload()
        ann.sees("Your turn, 2 stones left")
        ann.press("ArrowRight", "ArrowRight", "ArrowDown", "Enter")
        ann.sees("Your turn, 1 stone left")
    ann.sees("The connection is lost")

    with serving(tmp_path, port=int(url.rpartition(":")[2])):
        expect(ann.page.get_by_text("The connection is lost")).to_be_hidden()
        ann.open().page.get_by_role("link", name="2 stones, in play").click()
        ann.sees("Your turn, 1 stone left")
        ann.page.once("dialog", lambda dialog: dialog.accept())
        ann.button("Resign").click()
        ann.sees("won by resignation")
        assert moves_at(url, table) == [(0, 0), (1, 1)]


def test_two_at_one_screen_with_pan_and_zoom(visitor, url):
    both = visitor().open()
    table = both.start("Same screen")
    before, width = both.point_of((0, 0)), both.cell_width()
    both.board.drag_to(both.board, source_position=before, target_position={"x": 200, "y": 250})
    both.page.mouse.wheel(0, 200)
    assert both.point_of((0, 0)) == pytest.approx({"x": 200, "y": 250}, abs=2)
    both.click((0, 0))
    both.sees("Player O to play")
    both.click((9, 0))
    both.sees("within 8 cells")
    both.click((8, 0), (-2, 1))
    both.sees("Player X to play")
    assert moves_at(url, table) == [(0, 0), (8, 0), (-2, 1)]
    assert both.cell_width() < width


def test_bots_play_each_other(visitor):
    watcher = visitor().open()
    watcher.start("Bot vs bot")
    expect(watcher.turns.nth(1)).to_be_visible()
    expect(watcher.button("Resign")).to_be_hidden()


def test_import_analyse_vary_and_export(visitor):
    ann = visitor()
    ann.import_text("1. [1,0][1,0];")
    ann.sees("cannot place at (1, 0): the cell is occupied")
    expect(ann.page.get_by_label("The record")).to_have_value("1. [1,0][1,0];")
    ann.page.get_by_label("The record").fill(json.dumps({"moves": MISSED, "playercross": MARKUP}))
    ann.button("Open").click()
    ann.sees(f"{MARKUP} vs O: O won, 22 moves")
    ann.sees("Losing turn:")
    expect(ann.page.get_by_role("img", name="Value graph")).to_be_visible()

    ann.turns.nth(6).click()
    ann.sees("Turn 7 missed a win in 1")
    ann.press(",", ",")
    ann.sees("X wins in 1 turn")
    ann.click((4, 0), (5, 0))
    ann.page.reload()
    ann.sees("Variation: X has six in a line")
    assert next(load_games(ann.download("Export HTTTX"))).moves == [*MISSED[:11], (4, 0), (5, 0)]
    ann.button("Back to the game").click()
    ann.button("Last position").click()
    ann.sees("O has six in a line")


def test_a_dropped_file_of_several_games(visitor):
    ann = visitor().open()
    content = f'{{"moves": [[0, 0]]}}\n{json.dumps({"moves": [], "setup": TWO_THREES})}'
    transfer = ann.page.evaluate_handle("new DataTransfer()")
    transfer.evaluate("(transfer, text) => transfer.items.add(new File([text], 'a'))", content)
    ann.board.dispatch_event("drop", {"dataTransfer": transfer})
    ann.page.get_by_role("combobox", name="Game").select_option(index=1)
    ann.sees("X wins in 2 turns")
    assert next(load_games(ann.download("Export HTTTX"))).game().solve().turns == 2
    ann.button("Copy for HeXO").click()
    ann.sees("The site imports no set-up position")


def test_a_study_keeps_its_notes_and_is_copied_for_the_site(visitor):
    ann = visitor(DESKTOP | {"permissions": ["clipboard-read", "clipboard-write"]}).open()
    text = "version[2];\n1. [1,0] [0,1] {@900}\n  (1. [2,0] [3,0];);\n"
    transfer = ann.page.evaluate_handle("new DataTransfer()")
    transfer.evaluate("(transfer, text) => transfer.setData('text', text)", text)
    ann.board.dispatch_event("drop", {"dataTransfer": transfer})
    assert ann.download("Export HTTTX").read_text() == text
    ann.button("Copy for HeXO").click()
    ann.sees("Copied")
    assert ann.page.evaluate("navigator.clipboard.readText()") == "version[1];\n1. [1,0][1,-1];\n"

    ann.button("First position").click()
    ann.click((0, 0), (-1, 1))
    ann.page.evaluate("delete Navigator.prototype.clipboard")  # As over plain HTTP.
    assert ann.download("Copy for HeXO").read_text() == "version[1];\n1. [0,-1];\n"
    assert ann.download("Export HTTTX").read_text() == "version[1];\n1. [-1,1];\n"


def test_a_phone_shows_the_start_button_and_closes_in_on_a_forced_win(visitor):
    ann = visitor(PHONE | {"viewport": {"width": 360, "height": 600}}).open()
    expect(ann.button("Start the game")).to_be_in_viewport(ratio=1)
    setup = TWO_THREES | {"stones": [*TWO_THREES["stones"], [30, 0, 1]]}
    ann.import_text(json.dumps({"moves": [], "setup": setup}))
    ann.sees("X wins in 2 turns")
    close = ann.cell_width()
    ann.button("Show all stones").tap()
    assert close > 2 * ann.cell_width()


def test_a_busy_server_still_offers_its_runs(visitor):
    ann = visitor()
    ann.page.route("**/api/runs", lambda route: route.fulfill(status=429, json={"detail": "busy"}))
    expect(ann.open().page.get_by_role("link", name="Runs")).to_be_visible()
    expect(ann.page.locator("#notice")).to_be_hidden()


def test_a_missed_win_is_a_puzzle(visitor):
    ann = visitor()
    setup = {"stones": [[q, r, 0] for q in range(3) for r in (0, 7)], "to_move": 0}
    wasted, blocks = [(-6, 3), (8, -7)], [(3, 0), (3, 7)]
    ann.import_text(json.dumps({"moves": wasted + blocks, "setup": setup}))
    ann.button("Turn 1: X wins in 2").click()
    ann.sees("Find the first turn")
    ann.click((3, 0), (3, 7))
    ann.sees("you win in 1 turn")
    verdict = ann.page.get_by_text("you win in 1 turn").inner_text()
    reply = [(int(q), int(r)) for q, r in re.findall(r"\((\S+), (\S+)\)", verdict)]
    game = HexGame.from_dict({"setup": setup, "moves": [(3, 0), (3, 7), *reply]})
    ann.click(*game.solve().line)
    ann.sees("Solved")


def test_a_wrong_answer_to_a_puzzle_is_refuted(visitor):
    ann = visitor().open()
    ann.paste(json.dumps(MISSED[:13]))
    ann.button("Turn 7: X wins in 1").click()
    ann.click(*MISSED[11:13])
    ann.sees("no forced win is left")
    ann.button("Show the solution").click()
    ann.sees("Play the filled numbers")
    ann.click(*HexGame.from_moves(MISSED[:11]).solve().line)
    ann.sees("Solved")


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


def test_the_page_and_the_engine_agree_on_the_rules(visitor):
    games = [game.clone() for seed in range(4) for game in wander(seed, 60)]
    games += [HexGame.from_moves(MISSED), HexGame.from_position({(0, 0): 1}, 0, 1, max_stones=1)]
    script = """async (games) => {
        const { Position } = await import("/static/shared/rules.js");
        return games.map((game) => new Position(game, game.moves)).map((position) => [
            position.mover, position.stonesLeft, position.winner, position.isOver,
            position.winningLine.length, position.threats().length,
        ]);
    }"""
    answers = visitor().open().page.evaluate(script, [game.to_dict() for game in games])
    assert answers == [facts(game) for game in games]
    assert any(game.threats() for game in games)


def facts(game):
    threats = len(game.threats(0) + game.threats(1))
    six = len(scene_of(game).winning)
    return [game.current_player, game.stones_left, game.winner, game.is_over, six, threats]
