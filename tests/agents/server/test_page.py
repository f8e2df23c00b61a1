"""What the views of the page share, in a browser."""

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
