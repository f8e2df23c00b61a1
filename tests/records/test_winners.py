"""How a file names its winners is decided once, from all of its games."""

import io
import json
import os
import random

import pytest

from hexenv.records import Record, load_games
from hexenv.records.loading import read_stream

RESIGNED = [(0, 0), (1, 0), (0, 1)]
FIRST_WINS = [(0, 0), (0, 2), (2, 2), (1, 0), (2, 0), (0, 4), (2, 4), (3, 0), (4, 0), (4, 2)]
FIRST_WINS += [(4, 4), (5, 0)]
SECOND_WINS = [
    (0, 0),
    (0, 1),
    (1, 1),
    (0, 3),
    (2, 3),
    (2, 1),
    (3, 1),
    (0, 5),
    (2, 5),
    (4, 1),
    (5, 1),
]
SIXES = (FIRST_WINS, SECOND_WINS)
CODES = [
    *((0, 1), (1, 2), (1, -1), (1.0, -1.0), ("1", "2"), ("X", "O"), ("cross", "circle")),
    *(("P1", "P2"), ("player_0", "player_1"), ("Black", "White"), ("white", "black")),
]


def as_json(games, field="winner"):
    return "".join(json.dumps({"moves": moves, field: code}) + "\n" for moves, code in games)


def as_csv(games, field):
    return f"game,move,q,r,{field}\n" + "".join(
        f"{game},{number},{q},{r},{code}\n"
        for game, (moves, code) in enumerate(games)
        for number, (q, r) in enumerate(moves)
    )


def as_text(games):
    return "".join("".join(f"{q},{r} " for q, r in moves) + f"{code}\n" for moves, code in games)


WRITERS = {
    "winner": as_json,
    "result": lambda games: as_json(games, "result"),
    "result object": lambda games: as_json([(m, {"winner": code}) for m, code in games], "result"),
    "CSV winner": lambda games: as_csv(games, "winner"),
    "CSV result": lambda games: as_csv(games, "result"),
    "text": as_text,
}


def winners(records):
    return [record.winner for record in records]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize("codes", CODES, ids=str)
def test_resigned_games_are_read_by_the_sixes_wherever_those_are(load, write, codes):
    games = [(moves, player) for player in (0, 1) for moves in (RESIGNED, SIXES[player])]
    rng = random.Random(0)
    for _ in range(4):
        text = write([(moves, codes[player]) for moves, player in games])
        assert winners(load(text)) == [player for _, player in games]
        rng.shuffle(games)


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ([1], [1]),
        ([0, 1], [0, 1]),
        ([1, -1], [0, 1]),
        ([1, 0, 2], [0, None, 1]),
        (["P1"], [0]),
        (["P1", "P0"], [1, 0]),
        ([1, "X", "draw"], [1, 0, None]),
    ],
)
def test_without_a_six_the_codes_decide_and_then_the_usual_meaning(load, codes, expected):
    assert winners(load(as_json((RESIGNED, code) for code in codes))) == expected


def test_the_last_game_of_a_long_file_decides_the_first(load):
    games = [([(0, 0), (1 + n % 7, 0)], n % 2) for n in range(350)] + [(RESIGNED, 2)]
    expected = [Record(moves, {1: 0, 0: None, 2: 1}[code]) for moves, code in games]
    assert load(as_json(games)) == expected


@pytest.mark.parametrize("six", [0, 1])
def test_hexbot_s_integer_results_are_players_where_a_six_shows_it(load, six):
    text = as_json([(RESIGNED, 1), (RESIGNED, 0), (SIXES[six], six)], "result")
    assert winners(load(text)) == [1, 0, six]


def test_a_score_of_zero_leaves_it_to_the_board(load):
    games = [(FIRST_WINS, 0), (RESIGNED, 1), (RESIGNED, 0)]
    assert winners(load(as_text(games))) == [0, 0, None]
    assert winners(load(as_json([*games, (SECOND_WINS, 0)], "result"))) == [0, 0, None, 1]


@pytest.mark.parametrize(
    ("fields", "winner"),
    [
        ({"winner": 0, "result": 1}, 0),
        ({"winner": 1, "result": -1}, 1),
        ({"winner": "O", "result": "resignation"}, 1),
        ({"outcome": {"winner": "O"}}, 1),
        ({"winner": "Bo", "playercross": "Ann", "playercircle": "Bo"}, 1),
        ({"winner": "Bo", "players": {"X": "Ann", "O": "Bo"}}, 1),
    ],
)
def test_a_game_s_other_fields_are_evidence(load, fields, winner):
    assert winners(load({"moves": RESIGNED} | fields)) == [winner]


def test_a_result_object_gives_the_winner_and_the_reason(load):
    players = {"X": {"name": "Ann"}, "O": {"name": "Bo"}}
    [record] = load(
        {"moves": RESIGNED, "players": players, "result": {"winner": "O", "reason": "resign"}}
    )
    assert record.winner == 1
    assert record.metadata.items() >= {"reason": "resign", "playercircle": "Bo"}.items()


@pytest.mark.parametrize("key", ["winner", "winnerPlayerId"])
@pytest.mark.parametrize("sides", [("k7", "z2"), ("player_2", "player_1"), (17, 42), (2, 1)])
def test_a_winner_may_be_named_as_in_the_moves(load, key, sides):
    moves = [{"x": x, "y": y, "playerId": sides[n > 0]} for n, (x, y) in enumerate(RESIGNED)]
    assert winners(load({"moves": moves, key: sides[1]})) == [1]


def test_a_winner_beside_wrapped_htttx_counts(load):
    assert winners(load({"htttx": "1. [1,0][0,1];", "winner": "circle"})) == [1]


def test_a_name_is_not_learned_from_a_six_as_players_change_seats(load, refusal):
    assert winners(load(as_json([(FIRST_WINS, "Ann"), (SECOND_WINS, "Ann")]))) == [0, 1]
    assert "line 2: the winner 'ann'" in refusal(as_json([(FIRST_WINS, "Ann"), (RESIGNED, "Ann")]))


def test_our_own_lines_need_no_evidence(load):
    text = json.dumps(Record(RESIGNED, 1).to_dict()) + "\n" + as_json([(RESIGNED, -1)])
    assert winners(load(text)) == winners(load(text, winners=(1, -1))) == [1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_json([(RESIGNED, 1)], "result"), "line 1: the result 1 is ambiguous"),
        (as_json([(RESIGNED, 0)], "result"), "may mean that Player 0 or nobody won"),
        (as_json([(RESIGNED, "red")]), "line 1: the winner 'red' fits no known way"),
        (as_json([(SECOND_WINS, 0)]), "the winner 0 (where Player 1 has six in a row)"),
        (
            as_json([(RESIGNED, 2), (RESIGNED, 1), (RESIGNED, -1)]),
            "line 3: the winner -1 contradicts line 1, the winner 2",
        ),
        (
            json.dumps({"games": [{"moves": moves, "winner": 1} for moves in SIXES]}),
            "game 2: the winner 1 (where Player 1 has six in a row) contradicts line 1, game 1",
        ),
    ],
)
def test_an_error_names_the_cause_and_the_option(refusal, text, cause):
    message = refusal(text)
    assert cause in message
    assert "winners=" in message
    assert "--winners" in message


def test_no_game_is_given_out_while_its_winner_is_in_doubt():
    text = as_json([(RESIGNED, 1)]) + '{"moves": [[0, 0], [0, 0]], "winner": -1}'
    with pytest.raises(ValueError, match="line 2"):
        next(read_stream(io.BufferedReader(io.BytesIO(text.encode()))))


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize(
    ("code", "option", "winner"),
    [
        (1, (1, -1), 0),
        (1, ("1", "-1"), 0),
        (1.0, ["0", " 1"], 1),
        (0, (1, 2), None),
        (-1, (0, 1), None),
        (0, (1, 0), 1),
        ("Blue", ("red", "blue"), 1),
    ],
)
def test_the_option_settles_it(load, write, code, option, winner):
    assert winners(load(write([(RESIGNED, code)]), winners=option)) == [winner]


def test_the_option_is_checked_against_the_board(refusal):
    message = refusal(as_json([(FIRST_WINS, 1)]), winners=(0, 1))
    assert "(where Player 0 has six in a row) does not fit winners=(0, 1)" in message


@pytest.mark.parametrize("option", ["12", 1, (1,), (1, 2, 3), (1, "1.0"), (1, None)])
def test_the_option_must_be_two_codes(load, option):
    with pytest.raises(ValueError, match="winners must be two different codes"):
        load("0,0", winners=option)


@pytest.mark.skipif(os.name != "posix", reason="names a pipe by its descriptor")
def test_a_pipe_gets_the_same_decision():
    source, sink = os.pipe()
    with os.fdopen(sink, "w") as writer:
        writer.write(as_json([(RESIGNED, 1), (FIRST_WINS, 1)]))
    with os.fdopen(source):
        assert winners(load_games(f"/dev/fd/{source}")) == [0, 0]


def test_a_winner_of_minus_one_may_be_a_draw(load, refusal):
    def lines(*games):
        return "\n".join(json.dumps({"moves": moves, "winner": code}) for moves, code in games)

    undecided = [(RESIGNED, 0), (RESIGNED, 1), (RESIGNED, -1)]
    assert "ambiguous" in refusal(lines(*undecided))
    assert [game.winner for game in load(lines(*undecided, (FIRST_WINS, 0)))] == [0, 1, None, 0]
    assert [game.winner for game in load(lines(*undecided, (FIRST_WINS, 1)))] == [None, 0, 1, 0]


def test_results_as_in_chess(load):
    games = [{"moves": RESIGNED, "result": result} for result in ("1-0", "0-1", "1/2-1/2", "*")]
    assert winners(load("\n".join(map(json.dumps, games)))) == [0, 1, None, None]
