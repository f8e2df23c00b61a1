"""A stone goes where the player meant it, and what matters is in view."""

import re

import pytest
from playwright.sync_api import expect

from hexenv import HexGame
from tests.agents.server.browsing import CAMERA, PHONE
from tests.agents.server.serving import WON, Table

# The cells that are wholly on the board, with nothing over them.
IN_SIGHT = f"""async (cells) => {{
    const camera = {CAMERA}, half = camera.scale / 2;
    const board = document.getElementById("board"), {{ left, top }} = board.getBoundingClientRect();
    const edges = [[half, 0], [-half, 0], [0, half], [0, -half]];
    return cells.filter((cell) => edges.every(([dx, dy]) => {{
        const [x, y] = camera.pointOf(cell);
        return document.elementFromPoint(left + x + dx, top + y + dy) === board;
    }}));
}}"""


def in_sight(player, cells):
    return [tuple(cell) for cell in player.page.evaluate(IN_SIGHT, list(cells))]


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def previewed(player):
    readout = player.page.locator("#readout")
    expect(readout).not_to_be_empty()
    return [int(number) for number in re.findall(r"-?\d+", readout.inner_text())]


def zoom_in(player):
    player.press(*"++++")


def test_a_tap_on_the_label_places_the_chosen_stone_and_the_status_places_none(visitor, client):
    table = Table(client, moves=WON[:1])
    ann = visitor(PHONE).sit(table, 1)
    ann.page.mouse.click(*middle(ann.status))
    ann.tap((1, 0))
    ann.page.touchscreen.tap(*middle(ann.page.get_by_text("Tap again to place")))
    ann.sees("Your turn, 1 stone left")
    assert table.state()["moves"] == [[0, 0], [1, 0]]


def test_a_click_lands_on_the_preview_after_the_view_has_moved(visitor, client):
    table = Table(client, moves=WON[:1])
    ann = visitor().sit(table, 0)
    ann.page.mouse.move(200, 300)
    before = previewed(ann)
    for cell in ((8, 0), (16, 0)):
        table.place(1, *cell)
    ann.sees("Your turn")
    cell = previewed(ann)
    ann.page.mouse.down()
    ann.page.mouse.up()
    ann.sees("1 stone left")
    assert table.state()["moves"][-1] == cell != before


def test_a_double_click_at_the_edge_places_one_stone_and_the_view_stays(visitor, client):
    table = Table(client, moves=WON[:1])
    ann = visitor().sit(table, 1)
    ann.page.mouse.move(4, middle(ann.board)[1])
    cell, origin = previewed(ann), ann.point_of((0, 0))
    for count in (1, 2):
        ann.page.mouse.down(click_count=count)
        ann.page.mouse.up(click_count=count)
        ann.sees("Your turn, 1 stone left")
    assert ann.point_of((0, 0)) == origin
    ann.click((1, 0))
    ann.sees("Player X to play")
    assert table.state()["moves"] == [[0, 0], cell, [1, 0]]


def test_a_key_that_is_held_down_places_no_stone(visitor, client):
    table = Table(client)
    ann = visitor().sit(table, 0)
    for _ in range(3):
        ann.page.keyboard.down("Enter")
    ann.page.keyboard.up("Enter")
    ann.press("ArrowRight", "Enter")
    ann.sees("Player O to play")
    assert table.state()["moves"] == [[1, 0]]


def test_a_double_tap_on_take_back_removes_one_turn(visitor, client):
    table = Table(client, ("human", "random"), WON[:3])
    for _ in range(4):
        game = HexGame.from_moves(table.turn_of(0)["moves"])
        table.place(0, *next(iter(game.legal_moves())))
    table.turn_of(0)
    ann = visitor(PHONE)
    ann.page.clock.install(time=0)
    ann.sit(table, 0).page.clock.pause_at(3600)
    for _ in range(2):
        ann.page.touchscreen.tap(*middle(ann.button("Take back")))
        expect(ann.turns).to_have_count(4)
    ann.resign()  # It goes out after any second take-back.
    ann.sees("won by resignation")
    assert len(table.state()["moves"]) == 7


@pytest.mark.parametrize("look", [lambda player: None, zoom_in], ids=["fitted", "zoomed"])
def test_a_phone_shows_the_whole_turn_the_threats_and_the_six(visitor, client, look):
    table = Table(client, moves=WON[:7])
    bob = visitor(PHONE).sit(table, 1)
    look(bob)
    for cell in WON[7:9]:
        table.place(0, *cell)
    bob.sees("Your turn")
    threats = [(q, 0) for q in range(-2, 7)]
    assert in_sight(bob, threats) == threats
    for cell in ((-1, 0), (-8, 8)):
        table.place(1, *cell)
    bob.sees("Player X to play")
    look(bob)
    turn = [(-8, 15), (5, 0)]
    for cell in turn:
        table.place(0, *cell)
    bob.sees("won with six")
    assert in_sight(bob, turn + threats[2:8]) == turn + threats[2:8]
    latest = bob.page.get_by_role("list", name="Latest turn")
    expect(latest).to_contain_text("(-8, 15) (5, 0)")
    expect(latest).to_be_in_viewport(ratio=1)


def test_threat_marks_are_explained_and_can_be_turned_off(visitor, client):
    ann = visitor().sit(Table(client, moves=WON[:9]), 1)
    ann.sees("A dashed cell")
    ann.board.blur()
    marked = ann.board.screenshot()
    ann.page.get_by_label("Mark threats").uncheck()
    assert ann.board.screenshot() != marked
    ann.page.reload()
    expect(ann.page.get_by_label("Mark threats")).not_to_be_checked()


def test_a_finger_scrolls_the_panel_and_pans_the_board_and_places_nothing(visitor, client):
    table = Table(client, moves=WON[:3])
    ann = visitor(PHONE).sit(table, 0)
    origin = ann.point_of((0, 0))
    ann.swipe((180, 260), (180, 300))
    assert ann.point_of((0, 0))["y"] == pytest.approx(origin["y"] + 40, abs=1)
    ann.swipe((180, 680), (180, 100))
    expect(ann.page.get_by_role("list", name="Players")).not_to_be_in_viewport()
    assert len(table.state()["moves"]) == 3
