import random
import re

import pytest

from hexenv import HexGame, Mark, Record, load_games, save_games
from hexenv.records.errors import MAX_VARIATION_DEPTH
from tests.records.test_htttx import FIVE_IN_A_ROW

STUDY = """\
version[2]name[Lesson 3]endreason[resign]winner[circle]annotator[Zoë];
1. [2,-1] {@9000} [2,0] {@8750:%-8} <3,0> <4,0:#O>;
2. [0,1] [0,2] {%15}
  (2. [3,-1] [1,1] <1,1:$7> <0,0:#N:$B2>;
   3. [-1,0] [-2,0] {#4}
     (3. [-1,1] {#-6} [/];);)
  (2. [0,3] [/];);
3. [2,1] {@10} [/];
"""
PUZZLE = "version[2];\no [4,4] [5,4] : x [-1,0] [0,0] [1,0] <2,0:#X>;\n"

# The notation's grammar, but that a line may consist of its last turn, as in its examples.
_INTEGER = r"(?:0|-?[1-9]\d*)"
_PAIR = f"{_INTEGER},{_INTEGER}"
_VISUALS = rf"(?:<{_PAIR}(?::#[A-Z]?)?(?::\$[A-Z0-9]+)?>)*"
_NOTES = rf"(?:\{{(?:@\d+|(?:@\d+:)?[%#]{_INTEGER})\}})?{_VISUALS}"
_STONES = rf"(?:\[{_PAIR}\])*"
_FIRST = rf"\d+\.\[{_PAIR}\]{_NOTES}"
_TURN, _LAST = rf"{_FIRST}\[{_PAIR}\]{_NOTES};", rf"{_FIRST}\[/\]{_NOTES};"
_LINE = f"(?:(?:{_TURN})+(?:{_LAST})?|{_LAST})"
_SETUP = f"(?:x{_STONES}:o|o{_STONES}:x){_STONES}{_VISUALS};"
_GAME = rf"version\[2\](?:\w+\[[^][]*\])*;(?:{_SETUP}{_LINE}?|{_LINE})"


def is_grammatical(text):
    text, found = "".join(text.split()), 1
    while found:  # Takes out the innermost variations.
        text, found = re.subn(rf"(?<!;)\({_LINE}\)(?=[(;])", "", text)
    return re.fullmatch(_GAME, text) is not None


@pytest.fixture
def written(tmp_path):
    def written(games, format=None):
        save_games(tmp_path / "games.htttx", games, format)
        return (tmp_path / "games.htttx").read_text("utf-8")

    return written


def shape(record):
    return [
        (node.move, len(node.variations), node.clock, node.evaluation, node.win_in, node.marks)
        for node in record.tree().walk()
    ]


def test_a_study_is_read_whole(load):
    [record] = load(STUDY)
    assert record.moves == [(0, 0), (2, -1), (2, 0), (0, 1), (0, 2), (2, 1)]
    assert record.winner == 1
    assert record.metadata == {"name": "Lesson 3", "endreason": "resign", "annotator": "Zoë"}
    assert shape(record) == [
        (None, 1, None, None, None, []),
        ((0, 0), 1, None, None, None, []),
        ((2, -1), 1, 9.0, None, None, []),
        ((2, 0), 3, 8.75, -8, None, [Mark((3, 0)), Mark((4, 0), "O")]),
        ((0, 1), 1, None, None, None, []),
        ((0, 2), 1, None, 15, None, []),
        ((2, 1), 0, 0.01, None, None, []),
        ((3, -1), 1, None, None, None, []),
        ((1, 1), 2, None, None, None, [Mark((1, 1), None, "7"), Mark((0, 0), "N", "B2")]),
        ((-1, 0), 1, None, None, None, []),
        ((-2, 0), 0, None, None, 4, []),
        ((-1, 1), 0, None, None, -6, []),
        ((0, 3), 0, None, None, None, []),
    ]


def test_the_side_listed_first_is_to_move(load):
    [record] = load(PUZZLE)
    game = record.game()
    assert (game.moves, game.current_player, game.stones_left) == ([], 1, 2)
    assert game.stones == {(4, 4): 1, (5, 4): 1, (-1, 0): 0, (0, 0): 0, (1, 0): 0}
    assert record.tree().marks == [Mark((2, 0), "X")]


@pytest.mark.parametrize(
    "text",
    [
        STUDY,
        PUZZLE,
        PUZZLE + "1. [2,0] [-2,0]\n  (1. [6,4] [/];);\n",
        "version[2];\nx : o;\n1. [7,7] [8,7];\n",
        "version[2];\no : x [3,3];\n1. [4,3] [/];\n",
        "version[2];\no : x [0,0] <1,0>;\n1. [4,3] [/];\n",
        "version[2]endreason[draw]radius[5]maxstones[3];\nx [0,0] : o;\n1. [1,0] [2,0];\n",
        "version[2];\n1. [1,0] [/]\n  (1. [1,0] [2,0];);\n",  # It does not continue the game,
        "version[2];\n1. [1,0] [2,0]\n  (1. [1,0] [2,0];\n   2. [3,0] [/];);\n",  # nor does this.
        "version[2];\n1. [1,0] {@5} [2,0]\n  (1. [1,0] {@6} [3,0];);\n",
        "version[2];\n1. [1,0] [2,0]\n  (1. [4,0] [5,0];)\n  (1. [1,0] [3,0];);\n",
    ],
)
def test_what_version_1_cannot_hold_is_written_as_it_was_read(load, written, text):
    assert is_grammatical(text)
    assert written(load(text)) == text
    assert (
        load(written(load(text), "htttx-json")) == load(written(load(text), "jsonl")) == load(text)
    )


def test_a_plain_game_gets_version_2_only_on_request(load, written):
    [record] = load("version[2];1.[1,0][2,0];2.[3,0][/];")
    assert record == Record([(0, 0), (1, 0), (2, 0), (3, 0)])
    assert written(record) == "version[1];\n1. [1,0][2,0];\n2. [3,0];\n"
    assert written(record, "htttx2") == "version[2];\n1. [1,0] [2,0];\n2. [3,0] [/];\n"
    assert written(Record([(4, 4)]), "htttx2") == "version[2];\no : x [0,0];\n"


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("version[2]\nname[a b]\n;\no:x[0,0];1.[1,0][2,0];", "name[a b];1. [1,0][2,0];"),
        ("X [1,0]\n[2,0] :\nO [0,0]", "x [1,0] [2,0] : o [0,0];"),
        ("o : x [1,0] ;", "version[2];o:x[1,0];"),
        ("1. [1,0] [ / ] { @ 7 : % - 3 } < 1 , 1 : # x : $ a 1 >", "1.[1,0]{@7:%-3}<1,1:#X:$A1>;"),
        ("1. [1,0] {@7:#2} <1,1> [/] {%3} <2,2>;", "1. [1,0] {@7:%3} <1,1><2,2> [/];"),
        ("1. [1,0] <1,1:#> <2,2:#N> <3,3:#:$A>;", "1. [1,0] <1,1> <2,2> <3,3:#N:$A>;"),
        ("1. [1,0] <1,1:$A:#X> <2,2:$B:#>;", "1. [1,0] <1,1:#X:$A> <2,2:#N:$B>;"),
        ("1. [1,0] <1,1:#X:&4,4> <2,2> <1,1:^> <up>;", "1. [1,0] <2,2>;"),
        ("1. [1,0][2,0]!! (1. [3,0] (1. [4,0]))", "1. [1,0][2,0] (1. [3,0];) (1. [4,0];);"),
        ("1. [1,0] # mine\n( // theirs\n1. [3,0];\n# end\n) ;", "1. [1,0] (1. [3,0];);"),
        (f"{FIVE_IN_A_ROW}6. [5,0][0,0]{{@5}};", f"{FIVE_IN_A_ROW}6. [5,0]{{@5}}[/];"),
        (f"{FIVE_IN_A_ROW}6. [0,4] (6. [5,0][6,0];);", f"{FIVE_IN_A_ROW}6. [0,4] (6. [5,0];);"),
    ],
)
def test_other_spellings_are_the_same_study(load, text, same):
    assert load(text) == load(same)


def test_turns_that_begin_alike_share_their_first_stone(load):
    [record] = load("1. [1,0]{@5} [2,0] (1. [1,0]{@5} [3,0];);")
    first = record.tree().add_line([(0, 0), (1, 0)])
    assert [node.move for node in first.variations] == [(2, 0), (3, 0)]


def test_a_file_may_hold_studies_and_plain_games(load, written):
    bare = "x [0,0] : o;\n"
    parts = [STUDY, bare, bare, PUZZLE, "version[1];\n1. [1,0];\n", STUDY, "1. [1,0] (1. [2,0];);"]
    records = load("".join(parts))
    assert records == [load(part)[0] for part in parts] == load(written(records))


def test_a_study_is_shifted_with_its_marks(written):
    end = Record([(5, 5)]).tree().add_line([(5, 5), (6, 5)])
    end.marks, end.evaluation, end.win_in = [Mark((5, 7))], 90, 3
    assert written(Record.from_tree(end)) == "version[2];\n1. [1,0] {#3} <0,2> [/];\n"


def test_only_metadata_that_comes_back_is_written(load, written):
    metadata = {"Event": "a]", "EVENT": "b", "winner": "c", "max_stones": "1", "x": "1,1", "n": 3}
    text = written(Record([(0, 0), (1, 0)], metadata=metadata | {"a b": "d", 4: "e"}), "htttx2")
    assert text.startswith("version[2]event[a)];")
    many = Record([(0, 0)], metadata={f"key{n}": "" for n in range(200)})
    assert len(load(written(many, "htttx2"))[0].metadata) == 99


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda root: root.add_variation((1, 1)), "a variation of the opening stone"),
        (lambda root: root.marks.append(Mark((1, 1))), "a note before it"),
        (lambda root: setattr(root.variations[0], "clock", 3), "a clock or an evaluation on"),
        (lambda root: root.add_line([(0, 0), (9, 0)]), "radius of 9: in a variation, move 2"),
    ],
)
def test_what_the_notation_has_no_place_for_is_refused(load, written, edit, cause):
    root = Record([(0, 0), (1, 0)], radius=9).tree()
    edit(root)
    with pytest.raises(ValueError, match=f"game 1: HTTTX cannot hold .*{cause}"):
        written(Record.from_tree(root))
    assert load(written(Record.from_tree(root), "jsonl")) == [Record.from_tree(root)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1. [1,0][/];\n2. [2,0][3,0];", "line 2: turn 1 has only one stone"),
        ("1. [/][/];", "line 2: expected a turn"),
        ("1. [1,0][2,0][/];", "line 2: expected a turn"),
        ("1. [1,0][2,0] {@5;", "line 2: expected a turn"),
        ("1. [1,0] <1,0 [2,0] <2,2>;", "line 2: expected a turn"),
        ("1. [1,0][2,0];\n2. [3,0] {%0.5};", "line 3: expected a clock or an evaluation"),
        ("1. [1,0] {@-5};", "line 2: expected a clock or an evaluation"),
        ("1. [1,0] {%1:#2};", "line 2: expected a clock or an evaluation"),
        ("1. [1,0]\n(2. [2,0];);", "line 3: expected turn 1, but found turn 2"),
        ("1. [1,0]\n(1. [2,0];\n2. [3,0];);", "line 3: turn 1 has only one stone"),
        ("1. [1,0]\n(1. [1,0][2,0];\n2. [2,0];);", "line 4: cannot place at (2, 0)"),
        ("1. [1,0]\n(1. [2,0][3,0];\n2. [4,0];\n", "line 3: the variation that starts here is"),
        ("1. [1,0]\n();", "line 3: a variation has no turn"),
        ("1. [1,0];\n);", "line 3: expected a turn"),
        ("x [0,0] o [1,0];", "line 2: expected a set-up"),
        ("x [0,0] : o [1,0] {%5};", "line 2: expected a set-up"),
        ("x [0,0] : x [1,0];", "line 2: a set-up lists x and o"),
        ("x [0,0] : o [0,0];", "line 2: a set-up has two stones on one cell"),
        ("o : x [0,0][1,0][2,0][3,0][4,0][5,0];", "line 2: player 0 already has six"),
        ("x [0,0] : o;\n1. [0,0];", "line 3: move 1: cannot place at (0, 0)"),
    ],
)
def test_a_fault_is_named_with_its_line(refusal, text, message):
    assert refusal(f"version[2];\n{text}").startswith(message)


def nested(depth):
    turns = (f"{n}. [{2 * n - 1},0][{2 * n},0]" for n in range(1, depth + 2))
    opened = [f"{turn}; {n}. [{2 * n - 2},1] (" for n, turn in enumerate(turns, 2)]
    return "".join(opened[:depth]) + f"{depth + 1}. [0,1];" + ");" * depth


def test_variations_nest_up_to_a_limit(load, refusal, written):
    [record] = load(nested(MAX_VARIATION_DEPTH))
    assert load(written(record)) == [record]
    for text in (nested(MAX_VARIATION_DEPTH + 1), "1. [1,0] (" * 100_000):
        assert refusal(text) == "line 1: variations are nested deeper than the limit of 100 levels"
    *_, deepest = record.tree().walk()
    deepest.parent.add_line([(0, 2), (0, 3), (0, 4)]).parent.add_variation((0, 5))
    with pytest.raises(ValueError, match="nested deeper than the limit of 100"):
        written(Record.from_tree(deepest))


def test_a_study_has_a_limit_on_its_length(refusal):
    variation = f"(1. [2,0] {' ' * 100_000};)"
    assert "limit of 4,000,000 characters" in refusal(f"1. [1,0] {variation * 41};")


def random_study(rng):
    def cell():
        return rng.randint(-4, 4), rng.randint(-4, 4)

    def marks():
        kinds = [("N", None), ("X", None), (None, "12"), ("N", "A"), ("Q", "Z9")]
        return [Mark(cell(), *rng.choice(kinds)) for _ in range(rng.choice([0, 0, 0, 1, 3]))]

    game = HexGame.from_moves([(0, 0)])
    if rng.random() < 0.5:  # Five in a row, so that some lines end in a six.
        stones = {(q, 9): 0 for q in range(5)} | {(0, 0): 1, cell(): 1}
        game = HexGame.from_position(stones, rng.randint(0, 1))
    start = Record.from_game(game).tree().add_line(game.moves)
    start.marks = marks()
    for _ in range(rng.randint(0, 8)):
        node = rng.choice(list(start.walk()))
        for _ in range(rng.randint(1, 7)):
            game = node.game()
            if not game.is_over:
                node = node.add_line([rng.choice(game.scored_moves(4))[:2]])
                node.clock = rng.choice([None, 0, rng.randrange(10**9) / 1000])
                evaluations = [(None, None), (0, None), (rng.randint(-100, 100), None), (None, -2)]
                node.evaluation, node.win_in = rng.choice(evaluations)
                node.marks = marks()
        if rng.random() < 0.2:
            node.promote_to_main()
    return Record.from_tree(start, metadata={"playercross": "Ann; (B)"})


@pytest.mark.parametrize("format", ["htttx", "htttx2", "htttx-json", "jsonl", "json"])
def test_random_studies_survive_a_round_trip(tmp_path, format):
    records = [random_study(random.Random(f"{format} {seed}")) for seed in range(60)]
    assert any(record.winner == 0 for record in records)
    assert any(line["line"] for r in records if r.study for line in r.study["variations"])
    save_games(tmp_path / "studies", records, format)
    again = list(load_games(tmp_path / "studies"))
    assert again == records and list(map(shape, again)) == list(map(shape, records))
    if format == "htttx2":
        assert all(map(is_grammatical, (tmp_path / "studies").read_text().split("\n\n")))
