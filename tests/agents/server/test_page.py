"""What the views of the page share, in a browser."""

from playwright.sync_api import expect

from hexenv import HexGame
from hexenv.game import scene_of
from tests.agents.server.studied import MISSED
from tests.rules import wander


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


def test_a_request_that_hangs_shows_a_sign_and_is_made_again(visitor):
    ann = visitor().open("/#study")
    ann.page.clock.install()
    ann.page.route("**/api/bots", lambda route: None, times=1)
    ann.page.evaluate("""async () => {
        const { get, persist } = await import("/static/shared/api.js");
        window.bots = persist(() => get("/api/bots"), new AbortController().signal);
    }""")
    ann.page.clock.fast_forward(3_000)
    ann.sees("Waiting for the server")
    ann.page.clock.fast_forward(70_000)
    assert "random" in [bot["name"] for bot in ann.page.evaluate("bots")]
    expect(ann.page.locator("#trouble")).to_be_hidden()
