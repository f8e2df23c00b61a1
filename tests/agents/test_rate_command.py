import json
from pathlib import Path

import pytest
from PIL import Image

from agents import rate

WEAK = "heuristic:epsilon=0.5"
RATED = {"cpu_seconds": 9.5, "simulations": 800, "elo": 1200, "ladder": 1, "elo_sims": 32}


def write_run(name, *rows):
    Path(name).mkdir(parents=True)
    lines = (json.dumps({"iteration": n} | row) + "\n" for n, row in enumerate(rows, 1))
    Path(name, "metrics.jsonl").write_text("".join(lines))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_run("a/run", {"cpu_seconds": 1}, RATED | {"elo_low": 900, "elo_high": 1300})
    write_run("b/run", RATED | {"elo_low": 1000}, RATED | {"ladder": 2, "elo": 5})
    write_run("release-1", {"elo": 1029, "total_seconds": 5})
    write_run("bounded", {"cpu_seconds": 1, "simulations": 8, "elo_blend": 1029})
    Path("notes.png").write_text("mine")
    Path("bots.py").write_text("def broken(game):\n    print('hmm')\n    return 1 / 0\n")


def test_it_prints_what_rate_gives(hexenv):
    rating = rate(WEAK, 8, seed=2)
    assert hexenv(f"rate {WEAK} --games 8 --seed 2 --workers 1").out == f"{rating}\n"
    done = hexenv(f"rate {WEAK} bots.py:broken --games 8 --seed 2 --workers 1 --json")
    assert (done.status, json.loads(done.out)) == (1, {"ratings": [rating.to_dict()]})
    assert "return 1 / 0" in done.err


def test_a_plot_has_only_the_ratings_of_this_ladder(hexenv):
    done = hexenv("rate a/run b/run --plot runs.png --json")
    runs = json.loads(done.out)["runs"]
    assert [(run["name"], [at["elo"] for at in run["points"]]) for run in runs] == [
        ("a/run", [1200]),
        ("b/run", [1200]),
    ]
    assert "left out 1 of the ratings of b/run" in done.err
    assert Image.open("runs.png").format == "PNG"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("random nobody", "unknown policy 'nobody'"),
        ("a/run release-1 --plot out.png", "release-1: release 1 began it"),
        ("bounded --plot out.png", "no rating on the ladder"),
        ("random --plot out.png", "takes run folders"),
        ("a/run --plot out.png --games 4", "takes no --games"),
        ("a/run --plot out.txt", ".png, .svg or .pdf"),
        ("a/run --plot notes.png", "is not a png picture"),
    ],
)
def test_faults_are_named_before_any_work(hexenv, arguments, cause):
    done = hexenv(f"rate {arguments}")
    assert (done.status, done.out, len(done.err.splitlines())) == (1, "", 1)
    assert cause in done.err
    assert not Path("out.png").exists()
