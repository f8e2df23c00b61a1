import pytest

from hexenv.records import Record

FIVE_IN_A_ROW = "1. [0,1][1,1];\n2. [1,0][2,0];\n3. [2,1][3,1];\n4. [3,0][4,0];\n5. [0,2][1,2];\n"


def test_the_opening_stone_is_implied(load):
    text = "version[1]name[Final; game 2]endreason[resign]winner[circle];\n1. [-1,0][0,1]!!;"
    metadata = {"name": "Final; game 2", "endreason": "resign"}
    assert load(text) == [Record([(0, 0), (-1, 0), (0, 1)], 1, metadata)]


@pytest.mark.parametrize(
    "text",
    [
        "1.[-1,0][0,1];2.[2,2][3,3];",
        "VERSION [1] ;\n 1 . [ - 1 , 0 ]\n[ 0 , 1 ] ! ! ;\n2. [2,2] [3,3]",
        "1. [\u22121,0][0,1]\n2. [2,2][3,3]\n",
    ],
)
def test_spacing_is_free(load, text):
    assert load(text) == [Record([(0, 0), (-1, 0), (0, 1), (2, 2), (3, 3)])]


def test_a_name_may_hold_a_tag_in_brackets(load):
    assert load("playercross[[HEX] Ann];")[0].metadata == {"playercross": "[HEX] Ann"}


@pytest.mark.parametrize("filler", ["", "[6,0]", "[0,0]", "[5,0]", "[99,99]"])
def test_a_filler_after_the_winning_stone_is_dropped(load, won, filler):
    assert load(f"{FIVE_IN_A_ROW}6. [5,0]{filler};") == [Record(won, 0)]


def test_a_file_may_hold_several_games(load):
    text = "1. [1,0][2,0];\n1. [3,0];\nversion[1];\nversion[1];\nname[d];\n1. [4,0];"
    assert [record.moves[-1] for record in load(text)] == [(2, 0), (3, 0), (0, 0), (4, 0)]


def test_wrapped_in_json(load):
    assert load({"htttx": "name[a];\r\n1. [1,0];", "id": 7}) == [
        Record([(0, 0), (1, 0)], None, {"id": 7, "name": "a"})
    ]


def test_an_error_in_wrapped_text_names_both_lines(refusal):
    message = refusal('\n\n{"htttx": "version[1];\\n1. [0,0][1,0];"}')
    assert message.startswith('line 3: in the "htttx" text, line 2: move 2')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version[3];", "line 1: HTTTX version 3 is newer"),
        ("winner[blue];", "line 1: the winner 'blue' fits no known way"),
        ("radius[wide];", "line 1: radius must be a whole number"),
        ("radius[5];\n1. [6,0];", "line 2: move 2: cannot place at (6, 0)"),
        ("name[a;\n1. [1,0][2,0];", "line 1: expected a turn"),
        ("1. [1,0][2,0];\n3. [3,0][4,0];", "line 2: expected turn 2, but found turn 3"),
        ("1. [1,0];\n2. [3,0][4,0];", "line 1: turn 1 has only one stone"),
        ("1. [1,0][2,0];\n2. [3,0][4,0][5,0];", "line 2: expected a turn"),
        ("1. [1,0][2,0];\n2. [3,0][4,", "line 2: expected a turn"),
        ("1. [1,0][2,0];\n\n2. [3,0][1,0];", "line 3: move 5: cannot place at (1, 0)"),
        (f"{FIVE_IN_A_ROW}6. [5,0][6,0];\n7. [0,3];", "line 6: move 13"),
        (f"{FIVE_IN_A_ROW}6. [0,4][5,0];\n7. [0,3];", "line 7: move 14"),
        (f"winner[circle];\n{FIVE_IN_A_ROW}6. [5,0];", "line 1: Player 1 is given as the winner"),
    ],
)
def test_a_fault_is_named_with_its_line(refusal, text, message):
    assert refusal(text).startswith(message)
