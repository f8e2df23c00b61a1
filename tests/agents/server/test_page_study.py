"""The Study view, in a browser."""

import json
import re

from playwright.sync_api import expect

from hexenv import HexGame, load_games
from tests.agents.server.browsing import DESKTOP, PHONE
from tests.agents.server.studied import MARKUP, MISSED, TWO_THREES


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
