import os
import shlex
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from agents import Arena
from hexenv import HexGame, make_policy
from hexenv.policies.engines import server
from hexenv.policies.engines.lines import position_line, read_cells, read_position

ROOT = Path(__file__).parents[3]
COMMAND = [sys.executable, "-m", "agents", "engine"]
OPENING = "position radius 8 moves 0 0 -1 1 2 -2 0 -2 0 -3 1 0 -2 -2"
FIVE = "setup x 0 0 x 1 0 x 2 0 x 3 0 x 4 0 o -1 0"


class Host:
    def __init__(self, commands, answers):
        self.commands, self.answers = commands, answers

    def send(self, *lines):
        self.commands.write("".join(f"{line}\n" for line in lines).encode())

    def until(self, word):
        lines = []
        while not lines or not lines[-1].startswith(word):
            lines.append(self.answers.readline().decode())
            assert lines[-1].endswith("\n"), lines
        return [line.rstrip("\n") for line in lines]

    def ask(self, *lines, until="bestmove"):
        self.send(*lines)
        return self.until(until)


@contextmanager
def serving(spec):
    """On a thread, over real pipes."""
    inbox, commands, answers, outbox = *os.pipe(), *os.pipe()

    def serve():
        with os.fdopen(outbox, "wb") as writer:
            server.serve(spec, os.fdopen(inbox, "rb"), writer, seed=0)

    with ThreadPoolExecutor() as threads, os.fdopen(answers, "rb") as reader:
        served = threads.submit(serve)
        with os.fdopen(commands, "wb", buffering=0) as writer:
            yield Host(writer, reader)
        served.result()


def after(position, answer):
    game = read_position(position.split()[1:])
    mover = game.current_player
    for cell in read_cells(answer.split()[1:]):
        assert game.current_player == mover
        game.place(*cell)
    assert game.is_over or game.current_player != mover
    return game


class Probe:
    """Notes what it is told. With `endless`, it thinks until it is stopped."""

    def __init__(self, depth=None, sims=200, time=None, endless=False, style="calm"):
        self.settings, self.endless = {"depth": depth, "sims": sims, "time": time}, endless
        self.seconds, self.stopped = None, threading.Event()
        assert self.may_load.wait(60)

    def set_time(self, seconds):
        self.seconds = seconds

    def stop(self):
        self.stopped.set()

    def close(self):
        self.closed.append(self.settings["sims"])

    def best_turn(self, game):
        self.stopped.clear()
        if self.endless and game.total_stones > 3:
            assert self.stopped.wait(60)
        if game.total_stones == 1:
            raise KeyError("no\nidea")
        self.turns.append((*self.settings.values(), self.seconds))
        return game.candidate_moves()[: game.stones_left]


@pytest.fixture
def probe(monkeypatch):
    Probe.turns, Probe.closed, Probe.may_load = [], [], threading.Event()
    Probe.may_load.set()
    monkeypatch.setitem(sys.modules, "probing", sys.modules[__name__])
    return "probing:Probe"


def test_every_line_that_sixs_runner_sends():
    """It ends a game at any line that begins with `error`, and waits for each answer."""
    with serving("alphabeta:depth=2") as host:
        name, version, _ = host.ask("six", until="sixok")
        assert name == "id name hexenv alphabeta:depth=2" and version.startswith("id version ")
        assert host.ask("setoption depth 4", "newgame", "isready", until="readyok") == ["readyok"]
        for position in ("position radius 8", "position radius 8 moves 0 0", OPENING):
            for go in ("go movetime 5", "go depth 1", "go"):
                info, answer = host.ask(position, go)
                assert info.startswith("info time ") and info.endswith(answer.partition(" ")[2])
                after(position, answer)
        host.send("quit")
        assert host.answers.read() == b""


@pytest.mark.parametrize(
    ("position", "answer"),
    [
        (f"position radius 8 {FIVE} tomove x 2", "bestmove 5 0"),
        (f"\ufeffposition  {FIVE.upper().replace('SETUP', 'setup')} tomove O 1\r", "bestmove 5 0"),
        (f"position radius 8 {FIVE} tomove o 2 moves 0 3", "bestmove 5 0"),
        (f"position radius 8 {FIVE} tomove x 2 moves 5 0", "bestmove none"),
        ("position", "bestmove 0 0"),
    ],
)
def test_the_answer_is_what_is_left_of_the_turn(position, answer):
    with serving("heuristic") as host:
        lines = host.ask(position, "go")
    assert lines[-1] == answer and not lines[0].startswith("error")


def test_a_position_that_goes_on_from_the_last_is_read_like_any_other():
    lines = {
        "position moves 0 0 1 0": "info",
        "position moves 0 0 1 0 9 0 1 0": "error illegal move 4",
        "position moves 0 0 1 0 9 0": "info",
        "position moves 0 0 1 0 9 0 radius 5": "error illegal move 3",
        "position moves 0 0 radius 9": "info",
        "position moves 0 0 radius 9 1 0": "error radius takes one",
    }
    with serving("heuristic") as host:
        for line, start in lines.items():
            first, *_, answer = host.ask(line, "go")
            assert first.startswith(start)
            assert answer == "bestmove none" or after(line, answer)


def test_alpha_beta_answers_stop_with_a_whole_turn_and_then_searches_again():
    with serving("alphabeta:depth=64") as host:
        for go in ("go", "go movetime 3600000"):
            after(OPENING, host.ask(OPENING, go, "stop")[-1])
        answer = host.ask("stop", "setoption depth 4", "isready", "stop", "go")[-1]
    expected = make_policy("alphabeta:depth=4", seed=0).best_turn(
        read_position(OPENING.split()[1:])
    )
    assert read_cells(answer.split()[1:]) == expected


def test_a_position_is_read_as_it_was_written():
    set_up = HexGame.from_position({(0, 0): 1, (20, -3): 0}, 1, radius=12)
    set_up.place(12, 0)
    for game in (HexGame(), HexGame.from_moves([(0, 0), (9, 0)], radius=9), set_up):
        assert read_position(position_line(game).split()[1:]).to_dict() == game.to_dict()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("position radius 8 moves 0 0 0 0", "illegal move 2: cannot place at (0, 0)"),
        ("position moves 0 0 9 0", "illegal move 2"),
        ("position moves 0 0 1", "each cell is two numbers"),
        ("position moves 0 a", "'a' is not a whole number"),
        ("position radius 2", "radius must be from 5"),
        ("position radius", "radius takes one whole number"),
        ("position startpos", "expected one of radius, setup, tomove, moves"),
        ("position setup x 0 0 o 0 0", "two stones on (0, 0)"),
        ("position setup x 0", "each stone of a setup"),
        ("position setup z 0 0", "each stone of a setup is x or o"),
        ("position setup x 0 0 1 0 o 2 2", "each stone of a setup is x or o"),
        ("position tomove x 3", "stones_left must be from 1 to 2"),
        ("go depth -1", "depth must be from 1"),
        ("go movetime -5", "movetime must be from 0"),
        ("go movetime 1.5", "'1.5' is not a whole number"),
        ("go nodes 1 nodes 2", "nodes is given twice"),
        ("go infinite", "expected one of depth, movetime, nodes"),
        ("setoption hash 64", "heuristic has no option 'hash'"),
        ("setoption epsilon 7", "epsilon must be from 0 to 1"),
        ("setoption epsilon", "takes a name and a value"),
        ("uci", "unknown command 'uci'"),
    ],
)
def test_a_bad_line_gets_an_error_and_the_engine_goes_on(line, cause):
    with serving("heuristic") as host:
        error, *rest = host.ask(line, "isready", until="readyok")
        assert error.startswith("error ") and cause in error
        assert rest[:-1] == (["bestmove none"] if line.startswith("go") else [])
        if line.startswith("position"):
            assert host.ask("go")[-1] == "bestmove none"
        after(OPENING, host.ask(OPENING, "go")[-1])


def test_the_limits_of_go_hold_for_that_turn_only(probe):
    turns = {
        "go movetime 250": (None, 200, 9, 0.25),
        "go": (None, 200, 9, None),
        "go depth 3": (6, 200, None, None),
        "go nodes 50 movetime 60000": (None, 50, None, None),
        "go movetime 0": (None, 200, 9, 0.001),
    }
    with serving(f"{probe}:time=9") as host:
        for go in turns:
            host.ask(OPENING, go)
    assert Probe.turns[1:] == list(turns.values())


def test_a_limit_that_the_policy_lacks_is_named():
    with serving("heuristic") as host:
        note, _, answer = host.ask(OPENING, "go depth 3 movetime 10")
    assert note == "info string heuristic has no limit on depth to set"
    after(OPENING, answer)


def test_options_are_those_of_the_spec(probe):
    with serving(f"{probe}:depth=4") as host:
        listed = host.ask("setoption sims 7", "options", until="optionsdone")
        assert listed == ["option depth 4", "option sims 7", "optionsdone"]
        host.ask(OPENING, "go")
    assert (Probe.turns[-1], Probe.closed) == ((4, 7, None, None), [200, 7])


@pytest.mark.parametrize(
    "lines", [("go", "stop"), ("go", "isready"), ("go", "quit"), ("go depth 9 movetime 10",)]
)
def test_a_search_is_ended_and_answered(probe, lines):
    with serving(f"{probe}:endless=true") as host:
        answer = host.ask(OPENING, *lines, until=("bestmove", "readyok"))[-1]
    after(OPENING, answer)


def test_a_policy_that_cannot_be_told_its_time_is_stopped_by_it(probe, monkeypatch):
    monkeypatch.delattr(Probe, "set_time")
    with serving(f"{probe}:endless=true") as host:
        after(OPENING, host.ask(OPENING, "go movetime 10")[-1])


@pytest.mark.parametrize(
    ("spec", "lines"), [("random:seed=5", []), ("random", ["setoption seed 5"])]
)
def test_a_seed_in_the_spec_holds_for_every_game(spec, lines):
    game, policy = read_position(OPENING.split()[1:]), make_policy("random", seed=5)
    for _ in range(2):
        game.place(*policy.best_move(game))
    with serving(spec) as host:
        for _ in range(2):
            answer = host.ask(*lines, "newgame", OPENING, "go")[-1]
            assert after(OPENING, answer).moves == game.moves


def test_an_exception_is_one_line_and_the_engine_goes_on(probe, capsys):
    with serving(probe) as host:
        lines = host.ask("position moves 0 0", "go")
        assert lines == [r"error KeyError: 'no\nidea'", "bestmove none"]
        after(OPENING, host.ask("stop", OPENING, "go")[-1])
    assert "in best_turn" in capsys.readouterr().err


def test_the_host_is_answered_while_the_policy_still_compiles(probe, monkeypatch):
    assert max(server.SIXOK_SECONDS, server.READYOK_SECONDS) <= 25
    monkeypatch.setattr(server, "SIXOK_SECONDS", 0)
    monkeypatch.setattr(server, "READYOK_SECONDS", 0)
    Probe.may_load.clear()
    with serving(probe) as host:
        host.ask("six", until="sixok")
        assert host.ask("newgame", "isready", until="readyok") == ["readyok"]
        host.send(OPENING, "go movetime 100")
        assert not Probe.turns
        Probe.may_load.set()
        after(OPENING, host.until("bestmove")[-1])


def test_the_command_plays_a_match_and_keeps_a_bots_prints_out_of_it(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    (bot := tmp_path / "bot.py").write_text(
        "import os\n"
        "def play(game):\n"
        "    print('error', flush=True), os.write(1, b'bestmove 0 0\\n')\n"
        "    return game.scored_moves(1)[0][:2]\n"
    )
    options = {"seed": 0, "openings": [[], HexGame.triangle()], "max_stones": 30}
    specs = f"{bot}:play", f"engine:{shlex.join([*COMMAND, f'{bot}:play'])}"
    direct, served = (Arena(spec, "random", 4, **options).play(verbose=False) for spec in specs)
    assert [game.moves for game in served.games] == [game.moves for game in direct.games]
    assert served.forfeits == [0, 0]


def test_a_bad_spec_ends_the_command_before_any_answer():
    done = subprocess.run([*COMMAND, "nobody"], input=b"six\n", capture_output=True, cwd=ROOT)
    assert (done.returncode, done.stdout) == (1, b"")
    assert done.stderr.startswith(b"hexenv: error: unknown policy 'nobody'")
