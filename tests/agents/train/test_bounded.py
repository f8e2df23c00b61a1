"""Training on a bounded board."""

from pathlib import Path

import numpy as np
import pytest

from agents.checkpoints import list_checkpoints, load_checkpoint
from agents.loading import make_evaluator
from agents.nets.family import ViewFamily
from agents.train import OrcaTrainer, ReplayBuffer
from agents.train.episode import Episode
from agents.train.losses import training_batch
from agents.train.metrics import game_metrics
from agents.train.replay import Positions
from agents.train.resolve import resolve
from agents.train.selfplay.games import Task, play_task
from hexenv import GameBatch, HexGame, Record, load_games, save_games

FILES = Path(__file__).parent / "files"
VIEW_NETWORK = {"net_config": "fast", "filters": 4, "blocks": 1, "hidden": None, "head": None}
AT_THE_EDGE = [(3, 0), (3, -1), (2, 1), (2, 0), (1, 0), (0, 3), (-3, 3), (3, -3)]


def reach(cells):
    q, r = np.transpose(cells)
    return np.abs([q, r, q + r]).max()


@pytest.fixture
def play(config):
    def play(games, **options):
        task = Task(config(mcts_sims=8, **options), games, seed=0)
        return play_task(make_evaluator(None), task).episodes

    return play


@pytest.mark.parametrize("network", [{}, VIEW_NETWORK], ids=["hex-line-2", "fast"])
def test_every_file_of_a_run_keeps_the_bound(train, run_dir, recorder, network):
    train(iterations=1, board_radius=4, init_games="heuristic", init_positions=9, **network)
    train(iterations=2, **network)
    assert "board_radius 4" in recorder.messages[0]
    assert [load_checkpoint(path).board_radius for path in list_checkpoints(run_dir)] == [4] * 3
    assert ReplayBuffer.load(run_dir / "buffers" / "buffer-2.npz").board_radius == 4
    records = [*load_games(run_dir / "games.jsonl"), *recorder.games]
    assert {record.game().board_radius for record in records} == {4}


def test_it_reports_the_blend_and_nothing_on_the_ladders_scale(train, recorder, matches):
    options = {"elo_every": 1, "elo_games": 2, "elo_baseline_games": 2, "elo_ladder_games": 2}
    result = train(iterations=1, board_radius=4, **options)
    assert "elo_blend" in result.metrics[0]
    assert not {"elo", "elo_low", "elo_high", "ladder"} & result.metrics[0].keys()
    assert result.elo is load_checkpoint(result.checkpoint).metadata["elo"] is None
    assert {game.board_radius for _, match in matches for game in match.games} == {4}
    assert "elo_ladder_games has no effect on a bounded board" in recorder.warnings[0]


def test_a_run_keeps_its_board_and_its_weights_may_change_boards(train, run_dir, tmp_path):
    train(iterations=1, board_radius=4)
    with pytest.raises(ValueError, match="on a board of radius 4, not on a board of radius 5"):
        train(board_radius=5)
    assert OrcaTrainer(run_dir=run_dir).config.board_radius == 4
    result = train(iterations=1, init_from=run_dir, run_dir=tmp_path / "infinite")
    assert load_checkpoint(result.checkpoint).board_radius is None


def test_each_board_has_a_folder_of_its_own():
    assert resolve({"device": "cpu", "board_radius": 5}).run_dir == Path("runs/hex-line-2-radius-5")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"board_radius": 2}, "board_radius must be from 3 to 23"),
        ({"board_radius": 10, **VIEW_NETWORK}, "cannot hold a board of radius 10"),
        ({"board_radius": 4, "init_games": FILES / "buffer_v1.npz"}, "1 of .* the infinite board"),
        ({"init_games": FILES / "buffer_v2.npz"}, "radius 3, and the run is on the infinite"),
    ],
)
def test_what_does_not_fit_the_board_is_refused_before_any_work(tiny, run_dir, options, cause):
    with pytest.raises(ValueError, match=cause):
        OrcaTrainer(**tiny | options)
    assert not run_dir.exists()


def test_a_file_of_games_on_the_same_board_fills_the_buffer(train, tmp_path, recorder):
    save_games(tmp_path / "games.jsonl", Record(AT_THE_EDGE, board_radius=3))
    train(iterations=1, board_radius=3, init_games=tmp_path / "games.jsonl")
    assert "Read 1 games: 7 positions in the buffer" in recorder.messages


@pytest.mark.parametrize("radius", [3, 7])
def test_openings_colonies_and_targets_stay_on_the_board(play, radius):
    options = {"opening_stones": 8, "colony_prob": 1, "distant_explore_prob": 1, "max_stones": 20}
    episodes = play(24, board_radius=radius, **options)
    assert max(reach([*each.moves, *each.cells]) for each in episodes) == radius
    assert max(reach(each.moves[:1]) for each in episodes) == radius - 3
    assert ("colony" in {each.opponent for each in episodes}) == (radius == 7)


def test_a_full_board_is_a_draw_and_no_cut_off(play):
    episodes = play(4, board_radius=3, max_stones=37, heuristic_prob=0)
    drawn = [each for each in episodes if len(each.moves) == 37 and each.winner is None]
    assert drawn and all((each.values == 0).all() for each in drawn)
    metrics = game_metrics(episodes, 37)
    assert (metrics["drawn_share"], metrics["cut_off_share"]) == (len(drawn) / 4, 0)
    assert (Episode.from_record(drawn[0].record()).values == 0).all()


def test_the_12_symmetries_turn_the_planes_and_the_target_about_the_centre():
    game, target = HexGame.from_moves(AT_THE_EDGE[:-1], board_radius=3), np.array(AT_THE_EDGE[-1:])
    parts = [np.array(game.moves)] * 12, [target] * 12, [np.ones(1, np.float32)] * 12
    positions = Positions(*parts, np.zeros(12, np.float32), [target] * 12, board_radius=3)
    batch = training_batch(ViewFamily(), positions, np.arange(12))
    turned = GameBatch([game.transformed(k) for k in range(12)], 19)
    planes, masks = turned.observe()
    np.testing.assert_equal((batch.encoding.inputs[0], batch.legal.numpy()), (planes, masks))
    assert len({each.tobytes() for each in planes}) == 12 and (masks.sum(1) == 37 - 7).all()
    whole = HexGame.from_moves(AT_THE_EDGE, board_radius=3)
    cells = [whole.transformed(k).moves[-1] for k in range(12)]
    assert batch.policy.argmax(1).tolist() == turned.cells_to_actions(cells).tolist()


def test_a_buffer_holds_one_board():
    buffer = ReplayBuffer(by_length=False)
    buffer.push(Record(AT_THE_EDGE, board_radius=3))
    with pytest.raises(ValueError, match=r"the infinite board cannot join .* a board of radius 3"):
        buffer.push(Record(AT_THE_EDGE))
    assert (len(buffer), buffer.board_radius) == (7, 3)


def test_reads_version_2_whose_games_are_not_shifted():
    buffer = ReplayBuffer.load(FILES / "buffer_v2.npz")
    longest = max(buffer.sample(200, seed=0).moves, key=len)
    assert (buffer.board_radius, list(map(tuple, longest))) == (3, AT_THE_EDGE[:-1])


def test_a_buffer_of_the_infinite_board_stays_at_version_1(tmp_path):
    ReplayBuffer.load(FILES / "buffer_v1.npz").save(tmp_path / "buffer.npz")
    with np.load(tmp_path / "buffer.npz") as ours, np.load(FILES / "buffer_v1.npz") as stored:
        np.testing.assert_equal(dict(ours), dict(stored))
