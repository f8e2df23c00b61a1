"""The coach in a real Chromium: reviews, puzzles and the trainer. Only proofs decide a test."""

import json
import re

from playwright.sync_api import expect

from hexenv import HexGame
from tests.agents.server.browsing import CAMERA, DESKTOP, PHONE
from tests.agents.server.serving import connect
from tests.agents.server.studied import MARKUP, TWO_THREES
from tests.agents.server.studying import (
    RESIGNED,
    lines_of,
    pixels,
    saved,
    study,
    tab_to,
    without_analysis,
)


def set_up(x, o, to_move):
    stones = [[*cell, player] for player, cells in enumerate([x, o]) for cell in cells]
    return {"stones": stones, "to_move": to_move}


THREES = [(q, r) for q in range(3) for r in (0, 7)]
WASTED = [(-6, 3), (8, -7)]
# X has a win in two, and lets O block.
MISSED_WIN = {"setup": set_up(THREES, [], 0), "moves": [*WASTED, (3, 0), (3, 7)]}
# O could block X's two threes, and loses by playing elsewhere.
LOST = {
    "setup": set_up(THREES, [], 1),
    "moves": [*WASTED, (3, 0), (3, 7), (-1, 0), (4, 0), (4, 7), (5, 7)],
    "metadata": {"playercross": MARKUP},
}
# Both have four in a row. X plays elsewhere, and O makes six.
FOURS = set_up([(q, 0) for q in range(4)], [(q, 3) for q in range(4)], 0)
RACE = {"setup": FOURS, "moves": [(-3, 2), (6, -2), (4, 3), (5, 3)]}

# Lets the first line of a review through, and the others once `release` is called.
SLOW_REVIEW = """{
    const [fetchNow, gate] = [fetch, Promise.withResolvers()];
    Object.assign(window, { release: gate.resolve, reviews: 0 });
    window.fetch = async (path, options) => {
        if (!path.endsWith("/review")) return fetchNow(path, options);
        window.reviews += 1;
        const [first, ...rest] = (await (await fetchNow(path, options)).text()).split("\\n");
        const start = async (stream) => {
            stream.enqueue(new TextEncoder().encode(first + "\\n"));
            await gate.promise;
            stream.enqueue(new TextEncoder().encode(rest.join("\\n")));
            stream.close();
        };
        return new Response(new ReadableStream({ start }));
    };
}"""


def cells_in(text):
    return [(int(q), int(r)) for q, r in re.findall(r"\((-?\d+), (-?\d+)\)", text)]


def verdict(visitor):
    return visitor.page.locator("#panel").get_by_role("status")


def test_a_lost_game_is_explained_and_its_losing_turn_practised(visitor):
    ann = study(visitor({"viewport": {"width": 1280, "height": 720}}), LOST)
    ann.sees(f"{MARKUP} vs O: X won")
    ann.sees("X won with six in a row")
    words = ["blunder", *[re.compile("best|good")] * 3]
    expect(ann.turns.locator(".word")).to_contain_text(words)
    counts = ann.page.get_by_role("table").get_by_role("row").last
    expect(counts.get_by_role("cell").nth(3)).to_have_text("1")

    ann.button("Go to the losing turn").click()
    ann.sees("Turn 1: blunder. The losing turn")
    ann.sees("X wins in 2 turns")
    ann.page.get_by_text(re.compile(r"defences? that held")).click()
    chip = ann.page.get_by_role("group").get_by_role("button", name=re.compile(r"\) \(")).first
    defence = cells_in(chip.inner_text())
    assert not HexGame.from_dict(LOST | {"moves": defence}).solve().win
    assert ann.barriers() == []
    assert all(pixels(ann, cell, "accent") for cell in defence)
    chip.click()
    ann.sees("Variation: X to place 2 stones")

    ann.button("Losing turn: 1").click()
    ann.button("Practise").click()
    ann.sees("O can hold")
    ann.click(*WASTED)
    expect(verdict(ann)).to_contain_text("Not that")
    while ann.button("Play it out").is_visible():
        ann.button("Play it out").click()
    expect(ann.status).to_contain_text("X has six in a line")
    ann.button("Try another turn").click()
    ann.click(*defence)
    expect(verdict(ann)).to_contain_text("Solved")
    ann.page.get_by_role("link", name="Back to the game").click()
    ann.sees("Turn 1: blunder")
    assert lines_of(saved(ann)) == sorted([LOST["moves"], defence])


def test_a_threat_is_named_and_a_list_of_defences_that_may_be_short_says_so(visitor):
    ann, text = visitor(), "X threatens a forced win. O has at least 2 defences."
    outlook = {"value": 0, "best": WASTED, "policy": [], "threatened": True, "text": text}
    outlook["defences"] = [[(3, 0)], WASTED]
    ann.page.route("**/position", lambda route: route.fulfill(json=outlook))
    study(ann, {"setup": LOST["setup"], "moves": []}).page.get_by_text(text).click()
    chips = ann.page.get_by_role("group").get_by_role("button")
    expect(chips).to_have_text(["(3, 0) and any stone", "(-6, 3) (8, -7)"])


def test_try_it_and_a_click_on_a_star_play_for_the_player_who_erred(visitor):
    ann = study(visitor(), RACE)
    ann.turns.first.click()
    ann.sees("Turn 1: missed win")
    ann.button("Try it").click()
    ann.sees("Variation: X has six in a line")
    stars = cells_in(ann.turns.nth(1).inner_text())
    ann.button("Delete from here").click()
    ann.turns.first.click()
    ann.click(stars[0])
    ann.sees("Variation: X has six in a line")
    assert lines_of(saved(ann)) == sorted([RACE["moves"], stars])


def test_a_star_and_a_numbered_disc_on_one_cell_are_both_readable(visitor):
    ann = without_analysis(visitor()).open("/#study")
    ann.sees("No analysis")
    show = """async (better) => {
        const { board } = await import("/static/board/board.js");
        const { Position } = await import("/static/shared/rules.js");
        const line = [{ cell: [1, 0], player: 1, number: 1 }];
        board.show({ position: new Position({}, [[0, 0]]), line, better });
    }"""
    ann.page.evaluate(show, [])
    number = pixels(ann, (1, 0), "on-stone", 0.2)
    ann.page.evaluate(show, [[1, 0]])
    assert pixels(ann, (1, 0), "on-stone", 0.2) == number > 0
    assert pixels(ann, (1, 0), "winning") > 50


def test_a_phone_has_the_verdict_in_sight(visitor):
    ann = study(visitor(PHONE | {"viewport": {"width": 360, "height": 600}}), RACE)
    ann.sees("Losing turn: 1")
    ann.turns.first.tap()
    for part in (ann.page.get_by_text("Turn 1: missed win"), ann.button("Try it"), ann.turns.first):
        expect(part).to_be_in_viewport(ratio=1)
    expect(ann.page.get_by_role("link", name="Runs")).to_be_visible()
    assert ann.page.evaluate("document.documentElement.scrollWidth") == 360

    ann.button("Practise").tap()
    ann.sees("Find the first turn")
    ann.tap((-2, 2), (-2, 2), (-1, 2), (-1, 2))
    expect(verdict(ann)).to_contain_text("O makes six")
    expect(ann.status).to_contain_text("O has six in a line")
    for part in (verdict(ann), ann.button("Try another turn")):
        expect(part).to_be_in_viewport(ratio=1)
    ann.page.emulate_media(color_scheme="dark")
    assert ann.barriers() == []
    ann.button("Study this line").tap()
    ann.sees("Variation: O has six in a line")
    ann.turns.first.tap()
    assert ann.barriers() == []


def test_a_phone_closes_in_on_a_forced_win(visitor):
    setup = TWO_THREES | {"stones": [*TWO_THREES["stones"], [30, 0, 1]]}
    ann = study(visitor(PHONE), {"moves": [], "setup": setup})
    ann.sees("X wins in 2 turns")
    close = ann.cell_width()
    ann.button("Show all stones").tap()
    assert close > 2 * ann.cell_width()


def test_a_phone_shows_a_wrong_try_with_its_refutation(visitor):
    game = {"setup": set_up(THREES, [(20, 0)], 1), "moves": LOST["moves"]}
    ann, far = study(visitor(PHONE), game), [(21, 0), (20, 5)]
    ann.sees("Losing turn: 1")
    ann.turns.first.tap()
    ann.button("Practise").tap()
    ann.tap(far[0], far[0], far[1], far[1])
    expect(ann.button("Try another turn")).to_be_visible()
    shows = f"async (cell) => {CAMERA}.shows(cell)"
    assert [ann.page.evaluate(shows, list(cell)) for cell in far] == [True, True]


def test_a_puzzle_refutes_the_missed_turn_and_leaves_the_review_running(visitor):
    ann = visitor()
    ann.page.add_init_script(SLOW_REVIEW)
    study(ann, MISSED_WIN).sees("Analysed 1 of 2 turns")
    ann.button("Turn 1: X wins in 2").click()
    ann.sees("Find the first turn")
    ann.click(*WASTED)
    expect(verdict(ann)).to_contain_text("Not that")
    reply = cells_in(verdict(ann).inner_text())
    assert all(pixels(ann, cell, "o", 0.3) for cell in reply) and len(reply) == 2
    ann.page.evaluate("release()")
    ann.page.get_by_role("link", name="Back to the game").click()
    expect(ann.page.get_by_role("table")).to_be_visible()
    assert ann.page.evaluate("reviews") == 1

    ann.button("Turn 1: X wins in 2").click()
    ann.sees("Find the first turn")
    ann.click((3, 0), (3, 7))
    expect(verdict(ann)).to_contain_text("Right")
    ann.page.reload()
    expect(verdict(ann)).to_contain_text("Right")
    solve(ann)
    ann.page.get_by_role("link", name="Back to the game").click()
    expect(ann.page.get_by_role("table")).to_be_visible()
    assert ann.page.evaluate("reviews") == 0


def test_failures_of_the_analysis_leave_one_way_to_go_on(visitor):
    ann = study(without_analysis(visitor()), RACE)
    for _ in range(2):
        with ann.page.expect_response("**/review"):
            ann.button("Review again").click()
    expect(ann.button("again")).to_have_count(1)
    ann.page.unroute_all()
    ann.page.route("**/review", lambda route: route.abort(), times=1)
    ann.button("Review again").click()
    ann.button("Turn 1: X wins in 1").click()
    ann.sees("Find the first turn")

    refusal = {"status": 500, "json": {"detail": "the judge failed"}}
    ann.page.route("**/try?*", lambda route: route.fulfill(**refusal), times=1)
    ann.click((4, 0), (5, 0))
    ann.sees("The judge failed")
    ann.button("Try again").click()
    expect(verdict(ann)).to_contain_text("Solved")


def test_play_on_from_here_seats_the_mover_against_a_bot(visitor, url):
    ann = study(without_analysis(visitor()), RESIGNED)
    ann.turns.nth(1).click()
    ann.button("Play on from here").click()
    ann.sees("Your turn, 2 stones left")
    with connect(url) as client:
        table = client.get("/api/games/" + ann.page.url.rpartition("/")[2]).json()
    assert table["moves"] == [list(cell) for cell in RESIGNED["moves"][:3]]
    assert [bool(seat["bot"]) for seat in table["seats"]] == [False, True]


def on_the_board(visitor):
    """The position of the puzzle that is open."""
    attempt = visitor.page.evaluate("JSON.parse(sessionStorage['hexenv:attempt'])")
    return HexGame.from_dict(json.loads(attempt["key"])[1] | {"moves": attempt["state"]["moves"]})


def solve(visitor):
    while "Solved" not in verdict(visitor).inner_text():
        game = on_the_board(visitor)
        visitor.click(*game.solve().line[: game.stones_left])
        expect(verdict(visitor)).to_contain_text(re.compile("Right|Solved"))


def deal(visitor, button, title, number):
    visitor.button(button).click()
    visitor.sees(f"Puzzle {number}")
    expect(visitor.page.get_by_role("heading")).to_contain_text(title)


def test_the_trainer_gets_harder_and_easier_and_remembers(visitor):
    ann = visitor().open()
    ann.page.get_by_role("link", name="Puzzles").click()
    ann.sees("wins in 2 turns")
    assert ann.barriers() == []
    for turns, number in [(2, 2), (2, 3), (3, 1)]:
        solve(ann)
        deal(ann, "Next puzzle", f"wins in {turns} turns", number)

    ann.button("Show the solution").click()
    ann.page.reload()  # It does not undo the miss.
    ann.sees("Play the filled numbers")
    solve(ann)
    ann.sees("Solved at the first try: 3 of 4")
    deal(ann, "Next puzzle", "wins in 3 turns", 2)
    for number in range(4, 8):
        ann.button("Show the solution").click()
        deal(ann, "Next puzzle", "wins in 2 turns", number)
    ann.button("Show the solution").click()
    deal(ann, "Next puzzle", "wins in 3 turns", "1, which you missed")

    ann.page.get_by_label("Length").select_option("6 turns")
    ann.sees("wins in 6 turns")
    later = ann.page.context.new_page()
    later.goto(ann.url + "/#trainer")
    expect(later.get_by_text("3 of 9. These are the longest")).to_be_visible()


def test_a_missed_puzzle_returns_until_it_is_solved_and_is_no_first_try(visitor):
    missed = [{"turns": 2, "number": number, "due": 6} for number in (7, 8)]
    ann = visitor().store(trainer={"tried": 6, "solved": 4, "missed": missed}).open("/#trainer")
    ann.sees("Puzzle 7, which you missed")
    deal(ann, "Skip", "wins in 2 turns", "8, which you missed")
    solve(ann)
    expect(ann.button("Next puzzle")).to_be_visible()
    ann.sees("Solved at the first try: 4 of 6")
    progress = ann.page.evaluate("JSON.parse(localStorage['hexenv:trainer'])")
    assert progress["missed"] == [{"turns": 2, "number": 7, "due": 11}]


def test_the_keyboard_alone_solves_a_puzzle(visitor):
    ann = study(visitor(DESKTOP), RACE)
    ann.sees("Losing turn: 1")
    for key in ("PageUp", "t"):
        ann.page.keyboard.press(key)
    ann.sees("Variation: X has six in a line")
    tab_to(ann, ann.button("Turn 1: X wins in 1"))
    ann.page.keyboard.press("Enter")
    ann.sees("Find the first turn")
    expect(ann.board).to_be_focused()
    for key in ["ArrowRight"] * 4 + ["Enter", "ArrowRight", "Enter"]:
        ann.page.keyboard.press(key)
    expect(verdict(ann)).to_contain_text("Solved")
