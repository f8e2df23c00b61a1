"""A study in a real Chromium: its tree of variations, and how it is kept, saved and shared."""

import json
import random
import re

import pytest
from playwright.sync_api import expect

from hexenv import Mark, Record, load_games
from tests.agents.server.browsing import DESKTOP, FRIENDS_HOST, PHONE
from tests.agents.server.studied import MARKUP, MISSED, TWO_THREES
from tests.agents.server.studying import (
    RESIGNED,
    lines_of,
    pixels,
    saved,
    study,
    tab_to,
    without_analysis,
)

GAME = RESIGNED["moves"]
VARIATION = [*GAME[:3], (2, 0), (2, 1)]


@pytest.fixture
def student(visitor):
    """Makes a visitor who has tried `VARIATION` in the game `RESIGNED`."""

    def make(device=DESKTOP):
        ann = study(without_analysis(visitor(device)), RESIGNED)
        ann.turns.nth(1).click()
        ann.click(*VARIATION[3:])
        expect(ann.turns).to_have_count(5)
        return ann

    return make


def test_a_click_in_the_list_and_a_reload_keep_every_line(student):
    ann = student()
    ann.turns.last.click()
    ann.click((3, -3))  # After the game's end.
    ann.sees("Variation: X to place 1 stone")
    ann.page.reload()
    ann.sees("Variation: X to place 1 stone")
    ann.button("Back to the game").click()
    with ann.page.expect_download() as download:
        ann.button("Export HTTTX").click()
    assert download.value.suggested_filename == "Ann-vs-Bob.htttx"
    assert download.value.path().read_text().startswith("version[2]playercross[Ann]")
    [record] = load_games(download.value.path())
    assert (record.moves, record.winner) == (GAME, 1)
    assert lines_of(record) == sorted([GAME, [*GAME, (3, -3)], VARIATION])


def test_a_scroll_that_starts_on_the_graph_only_scrolls(student):
    ann = student(PHONE)
    ann.sees("Variation: O to place 2 stones")
    graph, rest = ann.page.get_by_role("img", name="Value graph"), ann.page.locator(".scroller")
    graph.scroll_into_view_if_needed()
    box, top = graph.bounding_box(), rest.evaluate("(rest) => rest.scrollTop")
    x, y = box["x"] + box["width"] / 4, box["y"] + box["height"] / 2
    ann.swipe((x, y), (x, y - 80))
    expect(rest).not_to_have_js_property("scrollTop", top)
    expect(ann.status).to_contain_text("Variation: O to place 2 stones")
    expect(ann.turns).to_have_count(5)
    graph.click(position={"x": 2, "y": 40})
    expect(ann.status).to_contain_text("X to place 1 stone")


def test_a_click_on_the_graph_outlasts_its_redrawing(student):
    ann = student()
    ann.page.get_by_role("img", name="Value graph").hover(position={"x": 2, "y": 40})
    ann.page.mouse.down()
    ann.page.keyboard.press("ArrowLeft")
    expect(ann.status).not_to_contain_text("O to place 2 stones")
    ann.page.mouse.up()
    expect(ann.page.locator(".graph .now")).to_have_attribute("d", re.compile("^M8 "))


def test_lines_are_promoted_deleted_and_restored(student):
    ann = student()
    ann.button("Make main line").click()
    record = saved(ann)
    assert (record.moves, record.winner, record.metadata.get("endreason")) == (
        VARIATION,
        None,
        None,
    )
    assert lines_of(record) == sorted([GAME, VARIATION])

    ann.button("Delete from here").click()
    assert (lines_of(saved(ann)), saved(ann).winner) == ([GAME], 1)
    ann.button("Undo delete").click()
    assert saved(ann) == record
    ann.page.reload()
    ann.button("(2, -2) (0, -2)").click()
    ann.button("Make main line").click()
    ann.sees("Ann vs Bob: O won, 7 moves")


def test_the_game_is_restored_after_it_was_lengthened_or_deleted(student):
    ann = student()
    expect(ann.button("Restore the game")).to_be_hidden()
    ann.turns.last.click()
    ann.click((3, -3))
    ann.button("Make main line").click()
    ann.sees("no winner, 8 moves")
    ann.button("Restore the game").click()
    ann.sees("O won, 7 moves")
    assert lines_of(saved(ann)) == sorted([GAME, [*GAME, (3, -3)], VARIATION])

    ann.button("(-1, 1) (-1, 0)").click()
    ann.button("Delete from here").click()
    ann.page.reload()
    ann.button("Restore the game").click()
    record = saved(ann)
    assert (lines_of(record), record.winner) == (sorted([GAME, VARIATION]), 1)


def test_a_game_whose_player_was_renamed_is_known_again(student):
    ann = student()
    ann.button("Share").click()
    ann.page.get_by_label("O's name").fill("Cy")
    ann.button("Close").click()
    ann.button("Studies").click()
    expect(ann.page.get_by_role("link", name="Ann vs Cy")).to_be_visible()
    ann.page.get_by_role("link", name="New study").click()
    ann.sees("Place stones to try a line")
    study(ann, RESIGNED).sees("Ann vs Cy")
    assert lines_of(saved(ann)) == sorted([GAME, VARIATION])


def test_a_deleted_turn_spares_one_that_shares_its_first_stone(student):
    ann = student()
    ann.button("Previous stone").click()
    ann.click((3, 0))
    ann.button("(2, 0) (2, 1)").click()
    ann.page.keyboard.press("Delete")
    expect(ann.button("(2, 0) (3, 0)")).to_be_focused()
    assert lines_of(saved(ann)) == sorted([GAME, [*VARIATION[:4], (3, 0)]])


def test_cells_are_marked(student):
    ann = student()
    ann.page.get_by_role("button", name="Mark", exact=True).click()
    ann.click((0, 0), (3, 0), (1, 2), (1, 2))  # A stone, a free cell, and a mark taken off again.
    ann.page.get_by_role("radio", name="Letter").check()
    ann.click((3, 0), (-2, 2))
    ann.page.reload()
    ann.sees("Variation: O to place 2 stones")
    assert [pixels(ann, cell, "mark", 0.45) > 0 for cell in [(0, 0), (1, 2)]] == [True, False]
    marks = saved(ann).tree().add_line(VARIATION).marks
    assert marks == [Mark((0, 0)), Mark((3, 0), "N", "A"), Mark((-2, 2), None, "B")]


def test_what_is_opened_next_becomes_another_study(student):
    ann = student()
    ann.paste(json.dumps(MISSED))
    ann.sees("O won, 22 moves")
    ann.page.get_by_role("link", name="Runs").click()
    ann.page.get_by_role("link", name="match.json").click()
    ann.page.get_by_role("button", name="1. heuristic").first.click()
    ann.button("Studies").click()
    studies = ann.page.get_by_role("dialog").get_by_role("listitem")
    expect(studies).to_have_count(3)
    assert ann.barriers() == []
    ann.page.once("dialog", lambda dialog: dialog.accept())
    ann.button("Delete X vs O").click()
    expect(studies).to_have_count(2)
    ann.page.get_by_role("link", name="1 variation").click()
    ann.sees("Variation: O to place 2 stones")

    ann.button("Studies").click()
    ann.page.get_by_role("link", name="New study").click()
    ann.sees("Place stones to try a line")
    study(ann, RESIGNED)  # The same game again has the lines that were tried in it.
    assert lines_of(saved(ann)) == sorted([GAME, VARIATION])


def test_a_cancelled_import_changes_nothing(student):
    ann, held = student(), []
    ann.page.route("**/api/study/import", lambda route: held.append(route))
    ann.button("Import").click()
    ann.page.get_by_label("The record").fill(json.dumps(MISSED))
    with ann.page.expect_request("**/api/study/import"):
        ann.button("Open").click()
    with ann.page.expect_event("requestfailed"):
        ann.button("Cancel").click()
    assert lines_of(saved(ann)) == sorted([GAME, VARIATION])


def test_a_paste_during_a_game_waits_under_study(visitor):
    ann = without_analysis(visitor()).open()
    table = ann.start("Same screen")
    ann.paste(json.dumps(RESIGNED))
    ann.sees("Kept under Study")
    assert table in ann.page.url
    ann.page.get_by_role("link", name="Study").click()
    ann.sees("Ann vs Bob")


def test_two_tabs_add_to_one_study(student):
    ann = student()
    other = ann.page.context.new_page()
    other.route("**/api/study/*", lambda route: route.fulfill(status=409, json={}))
    other.goto(ann.url + "/#study")
    expect(other.locator("#board")).to_be_focused()
    for key in ("ArrowRight", "Enter"):
        other.keyboard.press(key)
    expect(ann.turns).to_have_count(6)
    ann.click((3, 0))
    assert lines_of(saved(ann)) == sorted([GAME, [*VARIATION, (3, 1), (3, 0)]])


def test_a_link_holds_the_whole_study(student, visitor):
    ann = student()
    ann.button("Share").click()
    ann.page.get_by_label("O's name").fill(MARKUP)
    expect(ann.page.get_by_label("HTTTX")).to_have_value(re.compile(re.escape(MARKUP)))
    ann.sees("This link works only on this machine")
    assert ann.barriers() == []
    link = ann.page.get_by_label("Link to the study").input_value()

    link = link.replace("127.0.0.1", FRIENDS_HOST)  # There, the page has no clipboard.
    bob = without_analysis(visitor(PHONE, link.partition("/#")[0])).open(link[:-5])
    bob.sees("The study's link is damaged or cut short")
    bob.open(link).sees(f"Ann vs {MARKUP}: O won")
    with bob.page.expect_download() as download:
        bob.button("Export HTTTX").click()
    assert download.value.suggested_filename == "Ann-vs-img-src-x-onerror-alert-1.htttx"
    assert lines_of(next(load_games(download.value.path()))) == sorted([GAME, VARIATION])
    bob.button("Share").tap()
    bob.button("Copy link").tap()
    bob.sees("Link copied")
    assert bob.download("Copy for HeXO").read_text().startswith("version[1];\n1. [1,0][1,-1];")


def test_an_imported_study_keeps_its_notes_and_is_copied_for_the_site(visitor):
    text = "version[2];\n1. [1,0] [0,1] {@900}\n  (1. [2,0] [3,0];);\n"
    permitted = DESKTOP | {"permissions": ["clipboard-read", "clipboard-write"]}
    ann = study(without_analysis(visitor(permitted)), text)
    expect(ann.turns).to_have_count(3)
    assert ann.download("Export HTTTX").read_text() == text
    ann.button("First position").click()
    ann.click((2, 2))
    ann.sees("All first stones are alike")  # HTTTX could not hold another.

    ann.button("Share").click()
    ann.button("Copy for HeXO").click()
    ann.sees("Copied")
    site = "version[1];\n1. [1,0][1,-1];\n"
    assert ann.page.evaluate("navigator.clipboard.readText()") == site


def test_a_bad_record_stays_in_the_dialog_and_a_file_of_games_gets_a_list(visitor):
    ann = without_analysis(visitor())
    ann.import_text("1. [1,0][1,0];")
    ann.sees("cannot place at (1, 0): the cell is occupied")
    expect(ann.page.get_by_label("The record")).to_have_value("1. [1,0][1,0];")
    games = f"{json.dumps(RESIGNED)}\n{json.dumps({'moves': [], 'setup': TWO_THREES})}"
    file = {"name": "games", "mimeType": "text/plain", "buffer": games.encode()}
    ann.page.locator("[type=file]").set_input_files(file)
    picker = ann.page.get_by_role("combobox", name="Game")
    expect(picker).to_be_visible()
    ann.click((3, -3))
    picker.focus()
    picker.select_option(index=1)
    expect(ann.turns).to_have_count(0)
    expect(ann.board).to_be_focused()
    assert saved(ann).game().solve().turns == 2
    picker.select_option(index=0)
    expect(ann.turns).to_have_count(5)


def test_the_study_of_a_tab_of_release_1_is_kept(visitor):
    ann = without_analysis(visitor()).open()
    stored = {"games": [RESIGNED], "place": {"number": 0, "line": VARIATION, "stone": 4}}
    for key, value in stored.items():
        ann.page.evaluate(
            "(item) => sessionStorage.setItem(...item)", [f"hexenv:{key}", json.dumps(value)]
        )
    ann.page.get_by_role("link", name="Study").click()
    ann.sees("Variation: X to place 1 stone")
    assert lines_of(saved(ann)) == sorted([GAME, VARIATION])


def test_a_study_of_the_databases_first_version_opens(visitor):
    ann = without_analysis(visitor()).open()
    branch = {"line": 0, "stone": 3, "moves": VARIATION[3:]}
    tree = {"moves": GAME, "study": {"variations": [branch], "notes": []}}
    rows = {
        "studies": {"id": "a1", "games": [{"played": RESIGNED, "tree": tree}]},
        "places": {"id": "a1", "number": 0, "line": VARIATION, "stone": 4, "time": 1},
    }
    script = """(rows) => new Promise((onsuccess) => {
        const onupgradeneeded = ({ target }) => Object.entries(rows).forEach(([name, row]) =>
            target.result.createObjectStore(name, { keyPath: "id" }).put(row));
        Object.assign(indexedDB.open("hexenv", 1), { onupgradeneeded, onsuccess });
    }).then(({ target }) => target.result.close())"""
    ann.page.evaluate(script, rows)
    ann.page.get_by_role("link", name="Study").click()
    ann.sees("Variation: X to place 1 stone")


def test_a_browser_without_a_database_says_so_and_keeps_the_study_until_a_reload(visitor):
    ann = without_analysis(visitor())
    ann.page.add_init_script("delete window.indexedDB")
    study(ann, RESIGNED).sees("This browser cannot store the study")
    ann.click((3, -3))
    ann.page.get_by_role("link", name="Play", exact=True).click()
    ann.page.get_by_role("link", name="Study").click()
    ann.sees("Variation: X to place 1 stone")


def test_the_keyboard_alone_varies_marks_and_saves(visitor):
    ann = without_analysis(visitor()).open("/#study")
    keys = ann.page.keyboard
    tab_to(ann, ann.button("Import"))
    keys.press("Enter")
    keys.insert_text(json.dumps(RESIGNED))
    tab_to(ann, ann.button("Open"))
    keys.press("Enter")
    ann.sees("Ann vs Bob")
    expect(ann.board).to_be_focused()
    for key in ("PageUp", "PageUp", "ArrowRight", "Enter", "m", "ArrowRight", "Enter", "m"):
        keys.press(key)
    tab_to(ann, ann.turns.locator("[aria-current]"))
    keys.press("ArrowUp")
    expect(ann.button("(-1, 1) (-1, 0)")).to_be_focused()
    keys.press("ArrowDown")
    tab_to(ann, ann.button("Make main line"))
    keys.press("Enter")
    expect(ann.board).to_be_focused()  # The button has gone.
    tab_to(ann, ann.button("Export HTTTX"))
    with ann.page.expect_download() as download:
        keys.press("Enter")
    [record] = load_games(download.value.path())
    assert record.moves == [*GAME[:3], (1, 1)]
    assert list(record.tree().mainline())[-1].marks == [Mark((2, 1))]


EDIT = """async ([game, edits]) => {
    const { Tree } = await import("/static/study/tree.js");
    let [tree, undo] = [new Tree(game)];
    return edits.map(([kind, moves]) => {
        if (kind === "add") tree.add(tree.root, moves);
        if (kind === "promote") tree.promote(tree.find(moves));
        if (kind === "remove") undo = tree.remove(tree.find(moves));
        if (kind === "undo") undo();
        if (kind === "undone") tree.remove(tree.find(moves))();
        if (kind === "reload") tree = new Tree(game, tree.record);
        return tree.record;
    });
}"""


def edited(visitor, game, *edits):
    """The record after each edit."""
    records = visitor.page.evaluate(EDIT, json.loads(json.dumps([game, edits])))
    return [Record(**fields) for fields in records]


def test_an_undo_joins_the_stones_that_were_placed_again(visitor):
    edits = [("add", GAME[:3]), ("remove", GAME[:2]), ("add", GAME[:5]), ("undo", [])]
    edits += [("reload", []), ("add", VARIATION)]
    *_, undone, _, last = edited(visitor().open(), {"moves": []}, *edits)
    assert (undone.moves, undone.study) == (GAME[:5], None)
    assert lines_of(last) == sorted([GAME[:5], VARIATION])


def test_a_line_that_leaves_a_given_opening_is_the_users_own_from_there(visitor):
    game, late = RESIGNED | {"metadata": {"openingstones": "5"}}, [*GAME[:6], (3, 0)]
    edits = [(kind, line) for line in (VARIATION, late, GAME) for kind in ("add", "promote")]
    records = edited(visitor().open(), game, *edits)
    assert [record.metadata["openingstones"] for record in records[1::2]] == ["3", "5", "5"]


def test_no_edit_but_a_deletion_loses_a_position(visitor):
    ann, cells = visitor().open(), [*GAME[1:], (3, 0)]
    for seed in range(10):
        draw, edits, wanted = random.Random(seed), [], []
        positions = {tuple(GAME[:stone]) for stone in range(1, len(GAME) + 1)}
        for kind in draw.choices(["add", "add", "promote", "remove", "undone", "reload"], k=30):
            moves = draw.choice(sorted(positions))
            if kind == "add":
                moves += tuple(
                    draw.sample(free := [c for c in cells if c not in moves], min(len(free), 2))
                )
                positions |= {moves[:stone] for stone in range(1, len(moves) + 1)}
            elif len(moves) == 1:
                continue
            elif kind == "remove":
                positions = {each for each in positions if each[: len(moves)] != moves}
            edits.append((kind, moves))
            wanted.append(set(positions))
        records = edited(ann, RESIGNED, *edits)
        for (kind, moves), record, positions in zip(edits, records, wanted, strict=True):
            assert {tuple(n.game().moves) for n in record.tree().walk() if n.move} == positions
            assert record.winner == (1 if record.moves == GAME else None)
            assert kind != "promote" or tuple(record.moves[: len(moves)]) == moves
