"""What holds for every format: encodings, titles, limits and streaming."""

import gzip
import json
import tracemalloc

import pytest

from hexenv.records import load_games, scanner
from hexenv.records.errors import MAX_CHARACTERS, MAX_NESTING

SAMPLES = {
    "jsonl": '{"moves": [[0, 0], [1, -1]], "winner": 1}\n{"moves": [[0, 0], [2, 0]]}\n',
    "htttx": "version[1]winner[circle];\n1. [1,-1];\nversion[1];\n1. [2,0];\n",
    "csv": "game_id,move_num,q,r,result\n1,0,0,0,-1\n1,1,1,-1,-1\n2,0,0,0,0\n2,1,2,0,0\n",
    "text": "0,0 1,-1 -1\n0,0 2,0\n",
    "turns": "0,0\n1,-1 -1\n0,0\n2,0\n",
}
GAMES = [([(0, 0), (1, -1)], 1), ([(0, 0), (2, 0)], None)]
WAYS_TO_SAVE = {
    "as it is": lambda text: text,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-16 unmarked": lambda text: text.encode("utf-16-le"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "upper case": str.upper,
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n") + " ",
    "indented": lambda text: "  " + text.replace("\n", " \n  "),
    "title": lambda text: "Club night\n==========\n\n" + text,
    "comments": lambda text: "# 0,0 1,1\n" * 30 + text + "# The end",
    "code fence": lambda text: f"```text\n{text}```\n",
}
each_format = pytest.mark.parametrize("text", SAMPLES.values(), ids=SAMPLES)


def outline(records):
    return [(record.moves, record.winner) for record in records]


@each_format
@pytest.mark.parametrize("save", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)
def test_files_load_as_people_save_them(load, text, save):
    assert outline(load(save(text))) == GAMES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_names_keep_their_accents(load, encoding):
    assert load("playercross[Zoë];".encode(encoding))[0].metadata == {"playercross": "Zoë"}


@pytest.mark.parametrize("text", ["", " \n", "[]", "game_id,move_num,q,r,result\n"])
def test_a_file_may_hold_no_games(load, text):
    assert load(text) == []


@pytest.mark.parametrize(
    "text",
    [
        '"moves": [[0, 0]]}\n{"moves": []}',
        "o,0 1,0\n0,0 1,0",
        "1 [1,0][2,0];\n1. [1,0][2,0];",
        "a;0;?;0;1\na;1;1;0;1",
    ],
)
def test_a_damaged_first_game_is_not_taken_for_a_title(refusal, text):
    assert refusal(text).startswith("line 1: expected a game")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\nDear Ann,\nthe games follow.", "line 2: expected a game"),
        ("Title\n" * 21 + "0,0", "line 1: expected a game"),
        (b"PK\x03\x04...", "line 1: the file is a zip archive or a workbook"),
        (gzip.compress(b"0,0", mtime=0), "line 1: the file is compressed with gzip"),
        (b"0,0 1,0\n0,0\x00\x00", "line 2: a zero byte"),
    ],
)
def test_other_files_are_refused(refusal, content, message):
    assert refusal(content).startswith(message)


def test_messages_are_short_and_safe_to_print(refusal):
    message = refusal("\x1b[2J\u202e" + "a" * 10_000)
    assert message.isprintable()
    assert len(message) < 200


def test_nesting_is_allowed_up_to_the_limit(load, refusal):
    def nested(levels):
        return '{"moves": [], "note": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}"

    assert len(load(nested(MAX_NESTING))) == 1
    assert "limit of 32 levels" in refusal(nested(MAX_NESTING + 1))
    assert "limit of 32 levels" in refusal(nested(1_000_000))


@pytest.mark.parametrize("size", [MAX_CHARACTERS + 1, 2 * MAX_CHARACTERS])
@pytest.mark.parametrize(
    "form", ['{"moves": [], "name": "%s"}', "0,0 # %s", "a,0,0,0,%s", "name[%s];", "%s"]
)
def test_a_long_line_is_refused(refusal, form, size):
    assert "limit of 4,000,000 characters" in refusal(form % ("a" * size))


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"moves": [[q, 0] for q in range(10_003)]}),
        " ".join(f"{q},0" for q in range(10_003)),
        "".join(f"a,{q},{q},0\n" for q in range(10_003)),
        "".join(f"{n}. [{2 * n - 1},0][{2 * n},0];" for n in range(1, 5002)),
    ],
    ids=["json", "text", "csv", "htttx"],
)
def test_a_game_with_too_many_stones_is_refused(refusal, text):
    assert "limit of 10,000 stones" in refusal(text)


def test_too_many_attributes_are_refused(refusal):
    assert "limit of 100 attributes" in refusal("".join(f"key{n}[]" for n in range(101)))


def test_games_before_a_fault_are_yielded(tmp_path):
    path = tmp_path / "games"
    path.write_text("0,0\n0,0 0,0\n")
    games = load_games(path)
    assert next(games).moves == [(0, 0)]
    with pytest.raises(ValueError, match="line 2"):
        next(games)


@pytest.fixture
def small_buffer(monkeypatch):
    monkeypatch.setattr(scanner, "MAX_CHARACTERS", 100)
    monkeypatch.setattr(scanner, "CHUNK", 7)


@each_format
def test_lines_are_counted_across_refills(small_buffer, refusal, text):
    text = "\n" * 500 + text + "\n" * 500
    assert refusal(text + "?").startswith(f"line {len(text.splitlines()) + 1}: ")


@pytest.mark.parametrize(
    "text",
    [
        '{"moves": [[0, 0], [1, 0]]}\n' * 2000,
        json.dumps([{"moves": [[0, 0], [1, 0]]}] * 2000),
        '{"moves": [[0, 0], [1, 0]], "winner": 1}\n' * 2000,
        "version[1];1. [1,0];" * 2000,
        "0,0 1,0\n" * 2000,
        "0,0\n1,0 2,0\n" * 2000,
        "".join(f"{game},0,0,0\n{game},1,1,0\n" for game in range(2000)),
    ],
    ids=["jsonl", "array", "winner in doubt", "htttx", "text", "turns", "csv"],
)
def test_games_are_not_kept_while_reading(small_buffer, tmp_path, text):
    path = tmp_path / "games"
    path.write_text(text)
    next(load_games(path))  # Compiles the engine.
    tracemalloc.start()
    try:
        assert sum(1 for _ in load_games(path)) == 2000
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2000 * 200  # A record alone takes more than 200 bytes.


@each_format
def test_a_legacy_code_page_is_named(refusal, text):
    message = refusal(f"Club night\nZoë's games\n{text}".encode("cp1252"))
    assert message.startswith("line 2: the file is not UTF-8")


def test_utf_16_that_is_cut_short_is_named(refusal):
    assert "the file is damaged" in refusal("0,0 1,0".encode("utf-16")[:-1])
