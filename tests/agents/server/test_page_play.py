"""The lobby and the table, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from agents import Bot
from hexenv import HexGame, load_games
from tests.agents.server.browsing import PHONE
from tests.agents.server.serving import WON, connect, serving
from tests.agents.server.studied import MARKUP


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
