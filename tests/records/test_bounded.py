import pickle
from pathlib import Path

import pytest

from hexenv import HexGame, Record, load_games, save_games

FILES = Path(__file__).parent / "files"
MOVES = [(3, -3), (0, 0), (-3, 3)]
SETUP = {"stones": [[0, 3, 1], [1, 0, 0]], "to_move": 1, "stones_left": 1}
RECORDS = [
    Record(MOVES, 1, {"reason": "timeout"}, board_radius=3),
    Record([(2, 0)], max_stones=50, setup=SETUP, board_radius=9),
    Record(MOVES),
]
# Record([(0, 0), (1, 0)], 1) as release 1 pickled it, with protocol 2.
OLD_PICKLE = (
    b"\x80\x02chexenv.records.record\nRecord\nq\x00)\x81q\x01N}"
    b"q\x02(X\x05\x00\x00\x00movesq\x03]q\x04(K\x00K\x00\x86q\x05K\x01K\x00\x86q\x06eX\x06\x00\x00\x00w"
    b"innerq\x07K\x01X\x08\x00\x00\x00metadataq\x08}q\tX\n\x00\x00\x00max_ston"
    b"esq\nNX\x06\x00\x00\x00radiusq\x0bK\x08X\x05\x00\x00\x00setupq\x0cNu\x86q\rb."
)


def test_a_record_keeps_the_bound_of_its_game():
    game = HexGame.from_moves(MOVES, board_radius=3)
    record = Record.from_game(game)
    assert record.board_radius == record.game().board_radius == 3
    assert record.game().zhash == game.zhash
    assert record != Record(MOVES)
    assert pickle.loads(pickle.dumps(record)) == record


def test_the_pickle_of_an_unbounded_record_is_that_of_release_1():
    record = Record([(0, 0), (1, 0)], 1)
    assert pickle.loads(OLD_PICKLE) == record
    assert pickle.dumps(record, 2) == OLD_PICKLE


def test_only_bounded_games_are_written_as_version_2(tmp_path):
    save_games(tmp_path / "games.jsonl", RECORDS)
    assert (tmp_path / "games.jsonl").read_bytes() == (FILES / "version_2.jsonl").read_bytes()
    assert [record.to_dict()["version"] for record in RECORDS] == [2, 2, 1]


def test_version_2_files_stay_readable():
    assert list(load_games(FILES / "version_2.jsonl")) == RECORDS


def test_convert_keeps_the_bound(hexenv, tmp_path):
    assert hexenv(f"convert {FILES / 'version_2.jsonl'} {tmp_path / 'games.json'}").status == 0
    assert list(load_games(tmp_path / "games.json")) == RECORDS


@pytest.mark.parametrize("format", ["htttx", "htttx2", "htttx-json"])
def test_htttx_refuses_a_bounded_game(tmp_path, format):
    with pytest.raises(ValueError, match="game 2: HTTTX cannot hold a bounded board"):
        save_games(tmp_path / "games", [Record(MOVES), RECORDS[0]], format)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "content",
    [
        {"moves": MOVES, "board_radius": 3},
        {"moves": MOVES, "Board Radius": "3.0"},
        {"turns": [MOVES[:1], MOVES[1:]], "boardRadius": 3},
        {"stones": [[3, 0, "X"]], "to_move": "O", "board_radius": 3},
        {"board_radius": 3, "games": [MOVES]},
        {"board_radius": 3, "game": {"moves": MOVES}},
        {"board_radius": 9, "games": [{"moves": MOVES, "board_radius": 3}]},
    ],
)
def test_the_bound_is_read_in_any_shape(load, content):
    [record] = load(content)
    assert (record.board_radius, record.metadata) == (3, {})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            {"moves": [[0, 0], [4, 0]], "board_radius": 3},
            "move 2: cannot place at (4, 0): the cell",
        ),
        ({"stones": [[4, 0, "X"]], "to_move": "O", "board_radius": 3}, "(4, 0)"),
        ({"moves": MOVES, "board_radius": 2}, "board_radius must be from 3 to 23, not 2"),
        ({"moves": MOVES, "board_radius": "big"}, '"board_radius" must be a whole number'),
    ],
)
def test_a_game_that_does_not_fit_its_board_is_refused(refusal, content, cause):
    assert cause in refusal(content)
