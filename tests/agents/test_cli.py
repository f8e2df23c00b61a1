import json
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
import typer
from PIL import Image

from agents import ArenaResult
from agents.cli import _app
from hexenv import HexGame
from hexenv.records import Record, load_games, save_games
from hexenv.records.errors import MAX_CHARACTERS

DOCS = Path(__file__).parents[2] / "docs"

# X builds a row along r = 0 while O looks elsewhere.
WON = [(0, 0), (0, 4), (3, 5), (1, 0), (2, 0), (-4, 3), (6, -4), (3, 0), (4, 0), (-3, -3), (7, 2)]
WON += [(5, 0)]
NAMES = {"playercross": "[red]<b>\x1b[2J", "playercircle": "Zoë"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_games("games.jsonl", [Record(WON, metadata=NAMES), Record(WON[:3], winner=1)])
    Path("broken.jsonl").write_text('{"moves": [[0, 0]]}\n{"moves": [[0, 0], [0, 0]]}\n')
    Path("bots.py").write_text(
        "def chatty(game):\n    print('hmm')\n    return min(game.candidate_moves())\n"
        "def stuck(game):\n    return 0, 0\n"
        "def leaving(game):\n    raise SystemExit\n"
    )
    Path("script.py").write_text("raise SystemExit(0)\n")
    Path("typo.py").write_text("def bot(:\n")


def test_no_command_lists_the_commands(hexenv):
    listed = hexenv("").out
    assert all(name in listed for name in ("arena", "play", "solve", "show", "convert"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("dance", "dance"),
        ("arena random", "two bots"),
        ("arena random nobody", "unknown policy 'nobody'"),
        ("arena random typo.py:bot", "SyntaxError"),
        ("arena random script.py:bot", "exit(0)"),
        ("arena random orca:model=hexnett", "no model at 'hexnett': name champion, champion-1"),
        ("analyze games.jsonl --game 1 --model=", "no model at ''"),
        ("export typo.py out.onnx", "PyTorch's own files are not read"),
        ("arena random random --games many", "--games"),
        ("arena random random random --sprt 0 50", "two bots"),
        ("arena random random --out missing/match.json", "cannot write missing/match.json"),
        ("arena random random --out .", "folder"),
        ("play --opponent random --out game.png", "game.png"),
        ("show missing.jsonl", "missing.jsonl: No such file"),
        ("show broken.jsonl --game 2", "broken.jsonl, line 2"),
        ("show games.jsonl --game 3", "has 2 games"),
        ("show games.jsonl --game 2 --stone 4", "has 3 moves"),
        ("show games.jsonl --out board.bmp", ".svg, .png, .gif"),
        ("solve games.jsonl --game 1", "over"),
        ("solve games.jsonl --all --game 1", "leave out --game"),
        ("solve games.jsonl --all --time-limit -1", "time_limit"),
        ("solve games.jsonl --all --max-turns 41", "max_turns"),
        ("convert games.jsonl games.csv", ".csv"),
        ("convert broken.jsonl games.jsonl", "line 2"),
        ("show games.jsonl --winners 1", "two codes with a comma"),
        ("arena random random --resume", "give --out"),
        ("arena random random --import nowhere", "cannot import nowhere"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(hexenv, arguments, cause):
    def files():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    before = files()
    done = hexenv(arguments)
    assert done.status != 0
    assert done.out == ""
    assert done.err.count("\n") == 1
    assert cause in done.err
    assert files() == before


def test_a_warning_is_one_line(hexenv, monkeypatch):
    monkeypatch.setenv("HEXENV_ZOO_CACHE", ".")
    Path("junk.json").write_text("{")
    (line,) = hexenv("zoo").err.splitlines()
    assert line.startswith("hexenv: warning: cannot read the zoo index")


def test_every_command_that_opens_a_model_or_a_match_can_import_code():
    commands = dict(typer.main.get_command(_app).commands)
    commands |= commands.pop("zoo").commands
    without = {
        name
        for name, command in commands.items()
        if not any("--import" in each.opts for each in command.params)
    }
    assert without == {"compile"}


def test_the_manuals_commands_have_the_options_that_it_gives_them():
    manual = "\n".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    lines = re.findall(r"^hexenv (.*)", manual.replace("\\\n", ""), re.MULTILINE)
    root = typer.main.get_command(_app)
    assert lines
    for line in lines:
        command, words = root, shlex.split(line, comments=True)
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        known = {flag for each in command.params for flag in each.opts + each.secondary_opts}
        assert command is not root, line
        assert {word for word in words if word.startswith("--")} <= known | {"--help"}, line


def test_arena_prints_only_json_and_saves_games_that_can_be_shown(hexenv):
    done = hexenv("arena heuristic bots.py:chatty --games 2 --seed 5 --json --out match.json")
    assert done.status == 0
    assert json.loads(done.out)["wins"] == ArenaResult.load("match.json").wins == [2, 0]
    assert "2/2 games" in done.err
    assert "\x1b" not in done.err
    assert "O won" in hexenv("show match.json --game 2").out


@pytest.mark.parametrize(("bots", "games"), [("random random", 2), ("random random random", 6)])
def test_a_saved_result_of_any_size_can_be_converted(hexenv, bots, games):
    hexenv(f"arena {bots} --games 2 --max-stones 9 --out big.json")
    data = json.loads(Path("big.json").read_text())
    Path("big.json").write_text(json.dumps(data | {"notes": "x" * MAX_CHARACTERS}))
    assert json.loads(hexenv("convert big.json out.jsonl --json").out)["games"] == games


def test_three_bots_get_a_rating_table(hexenv):
    lines = hexenv("arena random heuristic bots.py:stuck --games 2 --seed 0").out.splitlines()
    assert [line.split()[0] for line in lines[:4]] == [
        "Bot",
        "heuristic",
        "random",
        "bots.py:stuck",
    ]
    assert any("bots.py:stuck forfeited 2 of 2" in line for line in lines)


def test_solve_prints_a_line_that_wins(hexenv):
    two_threes = dict.fromkeys([(0, 0), (1, 0), (2, 0), (0, 5), (1, 5), (2, 5)], 1)
    game = HexGame.from_position(two_threes, to_move=1)
    save_games("puzzle.json", game)
    assert "O wins in 2 turns" in hexenv("solve puzzle.json").out
    solution = json.loads(hexenv("solve puzzle.json --json").out)
    for cell in solution["line"]:
        game.place(*cell)
    assert game.winner == solution["player"] == 1


def test_solve_takes_an_earlier_position(hexenv):
    assert "X wins in 1 turn" in hexenv("solve games.jsonl --stone -1").out
    assert "O has no win" in hexenv("solve games.jsonl --stone 1").out


def save_puzzles():
    triangles = {(q + far, r): 0 for q, r in [(0, 0), (1, 0), (0, 1)] for far in (0, 30)}
    four = {(q, 0): int(q in (0, 7)) for q in (0, 1, 2, 3, 4, 7)}
    games = [HexGame.from_position(stones, 1) for stones in (triangles, four)]
    won = HexGame.from_position(HexGame.triangle().stones, 0)
    save_games("puzzles.jsonl", [HexGame.triangle(), *games, won, HexGame()])


def test_solve_shows_the_defences_or_says_lost(hexenv):
    save_puzzles()
    shown = hexenv("solve puzzles.jsonl --game 1").out.partition("These turns hold:")[2]
    assert shown.count("(") == 2 * 48
    assert (
        "O is lost in 6: after any turn, X wins in 6 turns."
        in hexenv("solve puzzles.jsonl --game 2").out
    )
    assert "(5, 0) and any   (6, 0) and any" in hexenv("solve puzzles.jsonl --game 3").out
    assert "is unknown" in hexenv("solve puzzles.jsonl --game 1 --max-nodes 2").out


def test_solve_gives_a_win_that_it_cannot_show_to_be_the_shortest(hexenv):
    save_puzzles()
    out = hexenv("solve puzzles.jsonl --game 4 --max-nodes 400").out
    assert "X wins in" in out and "A shorter win may exist" in out
    assert "shorter" not in hexenv("solve puzzles.jsonl --game 4 --max-nodes 400 --any").out


def test_solve_takes_every_position_of_a_file(hexenv):
    save_puzzles()
    rows = json.loads(hexenv("solve puzzles.jsonl --all --json").out)["positions"]
    assert [row["verdict"] for row in rows] == ["threatened", "lost", "threatened", "won", "quiet"]
    assert (rows[1]["defences"]["turns"], rows[3]["turns"], rows[3]["game"]) == (6, 6, 4)
    lines = hexenv("solve puzzles.jsonl --all").out.splitlines()
    assert lines[1] == "   2  O is lost in 6"
    assert lines[-1] == "5 positions: 2 threatened, 1 lost, 1 won, 1 quiet"
    assert "   1  is over" in hexenv("solve games.jsonl --all").out
    assert "   2  has only 3 moves" in hexenv("solve games.jsonl --all --stone -4").out


def test_show_prints_names_as_plain_text(hexenv):
    done = hexenv("show games.jsonl")
    assert done.out.startswith("X won, 12 stones (X: [red]<b>[2J, O: Zoë)")
    assert "--game" in done.err


def test_show_chooses_a_game_and_a_stone(hexenv):
    assert "O won off the board" in hexenv("show games.jsonl --game 2").out
    assert "O to place 1, 2 stones" in hexenv("show games.jsonl --game 2 --stone 2").out
    assert "0 stones" in hexenv("show games.jsonl --stone 0").out


def test_show_draws_pictures_and_films(hexenv):
    for name in ("board.svg", "board.PNG", "board.gif"):
        assert hexenv(f"show games.jsonl --stone 3 --out {name}").status == 0
    assert "<b>" in "".join(ElementTree.parse("board.svg").getroot().itertext())
    with Image.open("board.PNG") as picture, Image.open("board.gif") as film:
        assert (picture.format, film.format, film.n_frames) == ("PNG", "GIF", 4)


def test_convert_keeps_every_game(hexenv):
    assert json.loads(hexenv("convert games.jsonl games.htttx --json").out)["games"] == 2
    assert hexenv("convert games.htttx back.txt --format jsonl").status == 0
    assert [record.moves for record in load_games("back.txt")] == [WON, WON[:3]]


def test_convert_gives_the_site_one_game(hexenv):
    assert "--game" in hexenv("convert games.jsonl site.txt --format htttx-site").err
    assert hexenv("convert games.jsonl site.txt --format htttx-site --game 2").status == 0
    cells = "".join(f"[{q + r},{-r}]" for q, r in WON[1:3])
    assert Path("site.txt").read_text() == f"version[1];\n1. {cells};\n"


def test_winners_settles_what_a_file_leaves_open(hexenv):
    Path("open.jsonl").write_text('{"moves": [[0, 0], [1, 0], [2, 0]], "result": 1}\n')
    assert "--winners" in hexenv("show open.jsonl").err
    assert "X won" in hexenv("show open.jsonl --winners 1,-1").out
    assert hexenv("convert open.jsonl settled.jsonl --winners 0,1").status == 0
    assert next(load_games("settled.jsonl")).winner == 1


def played(hexenv, typed, options=""):
    done = hexenv(f"play --opponent bots.py:chatty --out mine.jsonl {options}", typed)
    assert done.status == 0
    return done.out, next(load_games("mine.jsonl"))


def test_play_can_be_won(hexenv):
    out, record = played(hexenv, "0 0\n1,0 2,0\n(3, 0)\n4 0\n5 0 6 0\n")
    assert out.endswith("You win!\n")
    assert (record.winner, record.moves[-1]) == (0, (5, 0))


def test_play_explains_bad_entries_and_saves_at_the_end_of_input(hexenv):
    out, record = played(hexenv, "undo\nhello\n1 2 3\n1 1 2 2\n0 0\n1 0 0 0\n")
    for complaint in ("nothing to undo", "'hello' is not a cell", "2 cells", "occupied"):
        assert complaint in out
    assert len(record.moves) == 3


def test_undo_takes_back_an_entry_and_the_reply(hexenv):
    _, record = played(hexenv, "1 0 2 0\n3 0\nundo\nundo\n1 1\nquit\n2 2\n", "--seat O")
    assert record.moves == [(0, 0), (1, 1)]
    assert record.metadata["playercircle"] == "human"


@pytest.mark.parametrize("bot", ["bots.py:stuck", "bots.py:leaving"])
def test_play_reports_a_broken_opponent_and_keeps_the_game(hexenv, bot):
    done = hexenv(f"play --opponent {bot} --out mine.jsonl", "0 0\n")
    assert done.status == 1
    assert f"{bot} failed to move" in done.err
    assert next(load_games("mine.jsonl")).moves == [(0, 0)]
