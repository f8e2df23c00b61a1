"""The lobby and the table, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from agents import Bot
from hexenv import HexGame, load_games
from tests.agents.server.browsing import FRIENDS_HOST, PHONE
from tests.agents.server.serving import WON, Table, connect, serving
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
    with ann.page.expect_download() as saved:
        ann.button("Export HTTTX").click()
    assert saved.value.suggested_filename == f"game-{table[:6]}-Random-vs-O.htttx"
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
    expect(ann.turns.last).to_be_in_viewport(ratio=0.9)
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
    ann.sees("The server cannot be reached. Trying again")

    with serving(tmp_path, port=int(url.rpartition(":")[2])):
        expect(ann.page.get_by_text("Trying again")).to_be_hidden()
        ann.open().page.get_by_role("link", name="2 stones Your turn").click()
        ann.sees("Your turn, 1 stone left")
        ann.resign()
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


def test_bots_play_each_other_until_they_are_stopped(visitor):
    watcher = visitor().open()
    watcher.page.get_by_role("radio", name="Bot vs bot").check()
    for seat in ("first", "second"):
        watcher.page.locator(f"[name={seat}]").select_option("random")
    watcher.start()
    expect(watcher.turns.nth(1)).to_be_visible()
    expect(watcher.button("Resign")).to_be_hidden()
    watcher.button("Stop the game").click()
    watcher.sees("Stopped, with no winner")


def test_a_friend_elsewhere_is_invited_reads_the_rules_and_joins(visitor, url):
    ann = visitor().open()
    ann.start("A friend")
    ann.sees("This link works only on this machine")
    ann.sees("--host 0.0.0.0")

    elsewhere = url.replace("127.0.0.1", FRIENDS_HOST)
    ann = visitor(at=elsewhere).open()
    assert ann.page.evaluate("[isSecureContext, 'clipboard' in navigator]") == [False, False]
    table = ann.start("A friend")
    expect(ann.page.get_by_text("only on this machine")).to_have_count(0)
    ann.button("Copy").first.click()
    ann.sees("Link copied")
    bob = visitor(PHONE, at=elsewhere).open(f"/games/{table}")
    rules = bob.page.get_by_text(re.compile("your own stones.*three directions", re.DOTALL)).first
    for part in (rules, bob.button("Play as O")):
        expect(part).to_be_in_viewport(ratio=1)
    assert bob.barriers() == []
    bob.button("Play as O").tap()
    ann.click((0, 0))
    bob.sees("Your turn, 2 stones left")


def test_friends_play_on_the_clock_agree_a_draw_and_have_a_rematch(visitor):
    ann = visitor().open()
    ann.page.get_by_label("Clock").select_option(label="20 min each, plus 15 s a turn")
    first = ann.start("A friend", name="Ann")
    bob = visitor(PHONE).open(f"/games/{first}")
    bob.button("Play as O").tap()
    ann.sees("Link for spectators")
    ann.click((0, 0))
    expect(bob.page.get_by_role("timer")).to_have_text(["20:00", re.compile(r"1\d:\d\d")])

    bob.page.set_viewport_size({"width": 375, "height": 500})
    ann.button("Offer a draw").click()
    bob.sees("Ann offers a draw")
    expect(bob.button("Accept")).to_be_in_viewport(ratio=1)
    assert bob.barriers() == []
    bob.button("Decline").tap()
    ann.sees("Player O declines the draw")
    expect(ann.button("Withdraw")).to_be_hidden()
    bob.button("Offer a draw").tap()
    bob.button("Withdraw").tap()
    expect(bob.button("Withdraw")).to_be_hidden()
    assert "declines" not in bob.page.locator("#notice").text_content()
    bob.button("Offer a draw").tap()
    ann.button("Accept").click()
    bob.sees("Drawn by agreement")

    bob.button("Offer a rematch").tap()
    ann.sees("Player O offers a rematch")
    ann.button("Accept").click()
    bob.sees("Your turn, 1 stone left")
    ann.sees("Player X to play")
    assert ann.at_table() == bob.at_table() != first
    ann.page.go_back()
    ann.sees("Go to the rematch")


def test_a_link_to_a_rematch_seats_a_player_who_was_away(visitor, client):
    table = Table(client)
    table.act(0, "resign")
    table.act(1, "rematch")
    rematch = table.act(0, "rematch").json()["rematch"]
    bob = visitor().store(**{f"seats:{table.id}": [None, table.tokens[1]]})
    bob.open(f"/games/{rematch}").at_table()
    assert bob.status.inner_text().endswith("Your turn, 1 stone left")


def test_a_loss_on_time_is_shown(visitor, client):
    table = Table(client, clock={"seconds": 1})
    ann = visitor().sit(table, 0)
    ann.click((0, 0))
    ann.sees("You won on time")
    expect(ann.page.get_by_role("timer")).to_have_text(["0:01", "0:00"])


def test_my_games_are_all_there_with_the_unfinished_first(visitor, client):
    """The storage is as release 1 left it, with only the latest eight under "recent"."""
    due, *lost = [Table(client, ("human", "random"), WON[:3]) for _ in range(52)]
    for table in lost:
        table.act(0, "resign")
    waiting, watched = Table(client, moves=WON[:1]), Table(client, ("random", "random"))
    client.post(f"{watched.path}/stop")
    seats = {f"seats:{table.id}": [table.tokens[0], None] for table in (due, waiting, *lost)}
    recent = [watched.id, "gone", *(table.id for table in lost[:6])]
    choices = {"mode": "bot", "seat": "1", "opponent": "random", "first": "orca", "second": "orca"}
    ann = visitor().store(**seats, recent=recent, choices=choices, name="Ann", theme="dark").open()

    games = ann.page.get_by_role("list", name="Your games").get_by_role("link")
    expect(games).to_have_count(54)
    expect(games.nth(0)).to_have_text(re.compile(r"vs Random, as X.*20\d\d.*3 stonesYour turn"))
    expect(games.nth(1)).to_contain_text("Their turn")
    expect(games.filter(has_text="You lost")).to_have_count(51)
    expect(games.filter(has_text="Random vs Random")).to_contain_text("No result")
    ann.sees("no record of 1 game")
    expect(ann.page.get_by_label("Opponent")).to_have_value("random")
    expect(ann.page.get_by_label("Your name")).to_have_value("Ann")
    assert ann.barriers() == []
    ann.page.set_viewport_size(PHONE["viewport"])
    board, panel = ann.board.bounding_box(), ann.page.locator("#panel").bounding_box()
    assert board["y"] + board["height"] <= panel["y"]
    games.first.click()
    ann.sees("Your turn, 2 stones left")
    expect(ann.board).to_be_focused()


def test_a_take_back_after_the_end_keeps_the_result(visitor, client):
    table = Table(client, ("human", "random"), WON[:11])
    ann = visitor(PHONE).sit(table, 0)
    place = ann.button("Take back").bounding_box()
    ann.tap(WON[11], WON[11])
    ann.sees("You won")
    assert ann.button("Take back").bounding_box() == place
    assert ann.button("Play again").bounding_box()["y"] >= place["y"] + place["height"]
    ann.button("Take back").tap()
    ann.sees("Your turn, 2 stones left")
    assert table.state()["winner"] == 0
    ann.open().sees("You won")


def test_a_resignation_names_who_resigns_and_no_absent_winner(visitor):
    ann = visitor().open()
    ann.start("A friend")
    ann.resign()
    ann.sees("Stopped, with no winner")
    ann.open().start("Same screen")
    ann.resign("Keep playing")
    ann.resign("O resigns")
    ann.sees("Player X won by resignation")
    ann.button("Play again").click()
    ann.button("Offer a draw").click()
    ann.sees("Player X offers a draw")
    ann.button("Decline").click()
    ann.button("Offer a draw").click()
    ann.button("Accept").click()
    ann.sees("Drawn by agreement")


def test_play_goes_on_from_a_record(visitor):
    ann = visitor().store(choices={"opponent": "random"}).open()
    script = "async (game) => (await import('/static/play/lobby.js')).playOn(game)"
    ann.page.evaluate(script, {"moves": WON[:6]})
    ann.sees("Your turn, 1 stone left")
    ann.sees("Random")
    expect(ann.turns).to_have_count(4)


def test_the_keyboard_alone_plays(visitor):
    ann = visitor().open()
    keys = ann.page.keyboard

    def tab_to(target):
        expect(target).to_be_enabled()
        for _ in range(20):
            if target.evaluate("(target) => target === document.activeElement"):
                return
            keys.press("Tab")
        raise AssertionError(f"Tab does not reach {target}")

    expect(ann.button("Start the game")).to_be_enabled()
    tab_to(ann.page.get_by_label("Opponent"))
    keys.type("Random")
    tab_to(ann.button("Start the game"))
    keys.press("Enter")
    ann.at_table()
    expect(ann.board).to_be_focused()
    for key in ("ArrowRight", "Enter"):
        keys.press(key)
    ann.sees("Your turn, 2 stones left")
    expect(ann.turns.first).to_contain_text("(1, 0)")
    assert ann.barriers() == []
    tab_to(ann.button("Resign"))
    keys.press("Enter")
    assert ann.barriers() == []
    for key in ("Shift+Tab", "Enter"):
        keys.press(key)
    ann.sees("Random won by resignation")
    expect(ann.board).to_be_focused()
