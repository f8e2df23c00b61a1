import pytest

from hexenv.records import Record

HEADER = "game_id,move_num,q,r,result\n"
ROWS = "a,0,0,0,-1\na,1,1,-1,-1\nb,0,2,2,1.0\n"
GAMES = [Record([(0, 0), (1, -1)], 1, {"game_id": "a"}), Record([(2, 2)], 0, {"game_id": "b"})]
TABLES = {
    "plain": HEADER + ROWS,
    "no header": ROWS,
    "semicolons and decimal commas": (HEADER + ROWS).replace(",", ";").replace(".", ","),
    "tabs": (HEADER + ROWS).replace(",", "\t"),
    "spaces": (HEADER + ROWS).replace(",", " , "),
    "spreadsheet title": "sep=,\nLeague games 3,4,,,\n,,,,\n" + HEADER + ROWS + ",,,,\n",
    "other spellings": '"Game ID","Move Number","Q","R","RESULT"\n' + ROWS,
    "joined files": HEADER + ROWS.replace("b,", HEADER + "b,"),
    "rows in any order": HEADER + "a,1,1,-1,-1\nb,0,2,2,1\na,0,0,0,-1\n",
    "numbered from 1, result once": HEADER + "a,1,0,0\na,2,1,-1,-1\nb,1,2,2,+1\n",
    "scientific": HEADER + ROWS.replace("-1", "-1.000000e+00"),
    "other columns": "\tr\tq\tply\tgame\twinner\n0\t0\t0\t0\ta\t1\n1\t-1\t1\t1\ta\t1\n"
    "2\t2\t2\t0\tb\t0\n",
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_tables_load_the_same(load, text):
    assert load(text) == GAMES


def test_a_game_id_that_looks_like_a_comment_is_a_game(load):
    assert load(HEADER + "# A remark\n#1,0,0,0,0\n") == [Record([(0, 0)], None, {"game_id": "#1"})]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,2,3,0,-1", "expected move_num 1, but found move_num 2"),
        ("a,0,3,0,-1", "expected move_num 1, but found move_num 0"),
        ("b,2,3,0,-1", "game 'b': expected move_num 1"),
        ("a,1,3,0,1", "both players are given as the winner"),
        ("a,1,3,0,#DIV/0!", "the result is '#div/0!' here, but -1 on an earlier move"),
        ("a,1,0,0,-1", "move 2: cannot place at (0, 0)"),
        ("a,1,one,0,-1", "q must be a whole number, not 'one'"),
        ("a,1,1.000,0,-1", "q must be a whole number, not '1.000'"),
        ("a,1,3,0,-1,0", "more than 5 values"),
        ("a,1,3", "no r in the row"),
        (",1,3,0,-1", "no game_id in the row"),
        ('"a,1,3,0,-1\nb,0,0,0,1', "stray quote"),
    ],
)
def test_a_broken_row_is_named(refusal, row, cause):
    message = refusal(f"Title\n{HEADER}a,0,0,0,-1\n{row}\n")
    assert message.startswith("line 4: ")
    assert cause in message


@pytest.mark.parametrize("ids", [("1", "1.0"), ("1.0", "1"), ("1", '"1,0"'), ("1.0e+00", "1")])
def test_an_id_may_be_written_as_a_decimal(load, ids):
    text = HEADER + "{},0,0,0,0\n{},1,1,0,0\n".format(*ids)
    assert load(text) == [Record([(0, 0), (1, 0)], None, {"game_id": "1"})]


def test_ids_that_only_resemble_one_number_stay_apart(load):
    ids = ["1", "01", "1.1", "1.10", "1e0"]
    games = load(HEADER + "".join(f"{name},0,0,0,0\n" for name in ids))
    assert [game.metadata["game_id"] for game in games] == ids


def table_of(sides, winner):
    rows = (f"a,{n},{n},0,{side},{winner}\n" for n, side in enumerate(sides))
    return "game,move,q,r,Player,winner\n" + "".join(rows)


@pytest.mark.parametrize(
    ("sides", "winner"),
    [("0110", "1"), ("1221", "2"), ("2112", "1"), ("XooX", "O"), (["Ann", "Bo", "bo", ""], "Bo")],
)
def test_the_player_column_tells_who_the_winner_is(load, sides, winner):
    assert load(table_of(sides, winner))[0].winner == 1


@pytest.mark.parametrize("sides", ["0101", "XOZX"])
def test_the_player_column_is_checked(refusal, sides):
    assert refusal(table_of(sides, "")) == f"line 4: move 3: it is not the turn of '{sides[2]}'"


def test_a_header_must_name_each_column_once(refusal):
    assert refusal("game_id,q,r\n") == "line 1: the header has no move_num column"
    assert refusal("game,move,q,r,x\n") == "line 1: the header has more than one q column"


@pytest.mark.parametrize(
    "line",
    [
        "0,0 1,0 2,-1 -1",
        "  0, 0\t1 , 0   2, \u22121  -1.0  # resigned",
        "0,0;1,0;2,-1;-1;",
        "(0, 0), (1, 0), (2, -1) -1",
    ],
)
def test_text_lines_load_the_same(load, line):
    assert load(f"{line}\n0,0") == [Record([(0, 0), (1, 0), (2, -1)], 1), Record([(0, 0)])]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0,0 1,x 2,0", "found '1,x 2,0'"),
        ("0,0 1 2,0", "found '1 2,0'"),
        ("0,0 1,0,2", "found '1,0,2'"),
        ("0,0 1,0 3", "the result 3 fits no known way"),
        ("-1", "expected a cell"),
    ],
)
def test_a_broken_text_line_is_named(refusal, line, cause):
    message = refusal(f"0,0\n{line}\n")
    assert message.startswith("line 2: ")
    assert cause in message
