"""For the tests of the Study view: what a visitor does there, and games to do it with."""

import json
import re

from playwright.sync_api import expect

from hexenv import load_games

NAMES = {"playercross": "Ann", "playercircle": "Bob"}
RESIGNED = {
    "moves": [(0, 0), (1, 0), (0, 1), (-1, 1), (-1, 0), (2, -2), (0, -2)],
    "winner": 1,
    "metadata": NAMES | {"reason": "surrender"},
}


def without_analysis(visitor):
    """Spares the server's time, where a test is about something else."""
    for name in ("position", "review"):
        answer = {"status": 409, "json": {"detail": "no analysis"}}
        visitor.page.route(f"**/api/study/{name}", lambda route, _, a=answer: route.fulfill(**a))
    return visitor


def drop(visitor, content):
    """Drops a text, or a game, on the board."""
    text = content if isinstance(content, str) else json.dumps(content)
    expect(visitor.page.locator("#panel")).to_have_attribute("class", re.compile("."))
    transfer = visitor.page.evaluate_handle("new DataTransfer()")
    transfer.evaluate("(transfer, text) => transfer.setData('text', text)", text)
    visitor.board.dispatch_event("drop", {"dataTransfer": transfer})


def study(visitor, content):
    """Imports a text or a game, and waits until it is shown."""
    if visitor.page.url == "about:blank":
        visitor.open("/#study")
    before = visitor.page.url
    drop(visitor, content)
    visitor.page.wait_for_url(lambda url: url != before)
    expect(visitor.page.locator("#panel.study h2").first).not_to_have_text("A new study")
    expect(visitor.board).to_be_focused()
    return visitor


def saved(visitor):
    [record] = load_games(visitor.download("Export HTTTX"))
    return record


def lines_of(record):
    """The moves to each end of the tree."""
    ends = (node for node in record.tree().walk() if not node.variations)
    return sorted(node.game().moves for node in ends)


def tab_to(visitor, target):
    for _ in range(60):
        if target.evaluate("(target) => target === document.activeElement"):
            return
        visitor.page.keyboard.press("Tab")
    raise AssertionError(f"the Tab key does not reach {target}")


def pixels(visitor, cell, colour, reach=0.6):
    """How many pixels within `reach` cell widths of a cell's centre have a colour of the theme."""
    return visitor.page.evaluate(_PIXELS, [list(cell), colour, reach])


_PIXELS = """async ([cell, name, reach]) => {
    const { camera } = (await import("/static/board/board.js")).board;
    await new Promise(requestAnimationFrame);
    const canvas = document.getElementById("board");
    const colour = getComputedStyle(canvas).getPropertyValue(`--${name}`);
    const wanted = String([1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));
    const [[x, y], half] = [camera.pointOf(cell), reach * camera.scale];
    const { data } = canvas.getContext("2d").getImageData(x - half, y - half, 2 * half, 2 * half);
    const isWanted = (_, at) => at % 4 === 0 && String(data.subarray(at, at + 3)) === wanted;
    return data.filter(isWanted).length;
}"""
