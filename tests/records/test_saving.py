import json
import os
import random
import stat
from pathlib import Path

import numpy as np
import pytest

from hexenv.game import HexGame
from hexenv.records import Record, load_games, save_games

FORMATS = ["jsonl", "json", "htttx", "htttx2", "htttx-json"]
OPENING = Record([(0, 0), (1, 0)])
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses links, modes and pipes")


def random_game(stones):
    rng, game = random.Random(stones), HexGame()
    while game.total_stones < stones and not game.is_over:
        game.place(*rng.choice(game.candidate_moves()))
    return game


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


@pytest.mark.parametrize("format", FORMATS)
def test_games_survive_a_round_trip(path, won, format):
    records = [Record.from_game(random_game(stones)) for stones in (1, 1, 2, 3, 40, 151)]
    records += [Record(won, 0), Record([(0, 0)], 1, {"name": "Zoë; 李", "endreason": "resign"})]
    save_games(path, iter(records), format)
    assert list(load_games(path)) == records


@pytest.mark.parametrize("format", FORMATS)
def test_no_games_survive_a_round_trip(path, format):
    save_games(path, [], format)
    assert list(load_games(path)) == []


@pytest.mark.parametrize("format", ["jsonl", "json"])
def test_our_format_keeps_set_ups_and_options(path, format):
    far = HexGame.from_moves([(10**9, -(10**9)), (10**9 - 20, 20 - 10**9)], radius=20, max_stones=2)
    games = [HexGame(), HexGame.triangle(), far]
    save_games(path, games, format)
    assert [record.game().to_dict() for record in load_games(path)] == [g.to_dict() for g in games]


def test_version_1_is_what_we_write(path):
    fixture = Path(__file__).parent / "files" / "version_1.jsonl"
    save_games(path, load_games(fixture))
    assert path.read_text() == fixture.read_text()


def test_a_json_file_is_one_document(tmp_path):
    save_games(tmp_path / "games.JSON", [OPENING, OPENING])
    assert json.loads((tmp_path / "games.JSON").read_text()) == [OPENING.to_dict()] * 2


def test_numpy_metadata_is_saved_as_numbers(path):
    save_games(path, Record([], metadata={"seed": np.int64(3), "values": np.zeros(2)}))
    assert next(load_games(path)).metadata == {"seed": 3, "values": [0, 0]}


def test_htttx_opens_at_the_origin(tmp_path):
    metadata = {"playercross": "a]winner[cross\n", "reason": "timeout", "seed": 1}
    save_games(tmp_path / "a.htttx", Record([(5, -2), (6, -2), (5, -3), (4, 0)], 1, metadata))
    assert (tmp_path / "a.htttx").read_text().splitlines() == [
        "version[1]playercross[a)winner(cross ]endreason[time]winner[circle];",
        "1. [1,0][0,-1];",
        "2. [-1,2];",
    ]


@pytest.mark.parametrize("format", ["htttx", "htttx-json"])
@pytest.mark.parametrize(
    "record",
    [
        Record([(0, 0), (1, 0)], radius=5),
        Record([(0, 0), (1, 0)], radius=12, max_stones=200),
        Record(
            [(0, 0), (1, 0)], None, {"endreason": "draw", "reason": "stone-limit"}, max_stones=2
        ),
        Record([(0, 0)], 0, {"reason": "illegal-move", "detail": "(0, 0) is occupied"}),
        Record([(0, 0)], 0, {"endreason": "time", "reason": "timeout", "detail": "took 3 s"}),
        Record([(0, 0)], 1, {"reason": "disconnect"}),
    ],
)
def test_htttx_keeps_the_rules_and_the_ending(path, record, format):
    save_games(path, [record, OPENING, record], format)
    assert list(load_games(path)) == [record, OPENING, record]


def test_htttx_calls_a_game_at_its_stone_limit_a_draw(path):
    save_games(path, HexGame.from_moves([(0, 0), (1, 0), (2, 0)], max_stones=3), "htttx")
    assert path.read_text() == "version[1]endreason[draw]maxstones[3];\n1. [1,0][2,0];\n"
    assert next(load_games(path)).game().is_over


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    save_games("~/games.jsonl", OPENING)
    assert list(load_games("~/games.jsonl")) == list(load_games(tmp_path / "games.jsonl"))


@pytest.mark.parametrize(
    ("game", "format", "cause"),
    [
        (Record.from_game(HexGame.from_position({(0, 0): 0}, 1, 1)), "htttx", "one stone left"),
        (Record([]), "htttx2", "empty board"),
        (Record([]), "htttx", "empty board"),
        (Record([(0, 0), (9, 0)], radius=9), "htttx-json", "radius of 9"),
        (Record([(0, 0), (0, 0)]), "jsonl", "occupied"),
        (Record([], metadata={"a": json.loads("[" * 40 + "]" * 40)}), "jsonl", "32 levels"),
        (Record([], metadata={"a": "a" * 4_000_000}), "jsonl", "4,000,000 characters"),
    ],
)
def test_a_game_that_would_not_load_again_leaves_the_old_file(path, game, format, cause):
    path.write_text("old")
    with pytest.raises(ValueError, match=f"games.jsonl, game 2: .*{cause}"):
        save_games(path, [OPENING, game], format)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("game", [[(0, 0)], Record([], metadata={"bot": object()})])
def test_wrong_types_are_named(path, game):
    with pytest.raises(TypeError, match=r"game 1: .*(list|object)"):
        save_games(path, [game])


def test_an_interrupted_save_leaves_nothing_behind(path):
    def games():
        yield OPENING
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        save_games(path, games())
    assert list(path.parent.iterdir()) == []


def test_a_file_can_be_converted_in_place(path):
    path.write_text("0,0 1,0\n")
    save_games(path, load_games(path))
    assert json.loads(path.read_text()) == OPENING.to_dict()


def test_unknown_formats_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"suffix '\.csv'"):
        save_games(tmp_path / "games.csv", [])
    with pytest.raises(ValueError, match="format 'csv': choose one of jsonl"):
        save_games(tmp_path / "games", [], "csv")


def test_a_missing_folder_is_reported_by_the_name_given(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"games\.jsonl"):
        save_games(tmp_path / "missing" / "games.jsonl", [])


@posix_only
def test_links_and_permissions_are_kept(path):
    path.touch(mode=0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    save_games(link, OPENING)
    assert list(load_games(path)) == [OPENING]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(path):
    os.mkfifo(path)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        save_games(path, OPENING)
        assert json.load(reader) == OPENING.to_dict()
