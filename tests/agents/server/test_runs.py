import json
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from agents import round_robin
from agents.cli.files import read_record
from agents.server.api.run_files import MOST_POINTS
from agents.train import OrcaTrainer
from hexenv import Record, save_games
from tests.agents.server.serving import connect, serving
from tests.agents.server.studied import MISSED, fill_runs_folder, log_iterations
from tests.agents.train.conftest import TINY

RELEASE_1 = Path(__file__).parents[2] / "release_1"


@pytest.fixture
def folder(tmp_path):
    return fill_runs_folder(tmp_path / "runs")


@pytest.fixture
def client(folder, tmp_path):
    with serving(tmp_path / "data", runs=folder) as url, connect(url) as client:
        yield client


def paths(client):
    entries = client.get("/api/runs").json()["entries"]
    return {entry["name"]: f"/api/runs/{entry['id']}" for entry in entries}


def test_without_a_folder_there_is_nothing(tmp_path):
    with serving(tmp_path) as url, connect(url) as client:
        assert client.get("/api/runs").json() == {"enabled": False, "entries": []}
        assert client.get("/api/runs/0123").status_code == 404


def test_only_what_is_listed_can_be_asked_for(client, folder):
    (folder / "secret.json").write_text('{"moves": []}')
    assert set(paths(client)) == {"trial", "match.json"}
    assert str(folder) not in client.get("/api/runs").text
    for name in ("trial", "match.json", "secret.json", "..%2Fruns%2Fmatch.json"):
        assert client.get(f"/api/runs/{name}/games").status_code == 404


def test_a_run_is_followed_as_it_grows(client, folder):
    path = paths(client)["trial"]
    run = client.get(path).json()
    assert run["curves"]["policy_loss"] == [[1, 6], [2, 3], [3, 2]]
    assert (run["latest"]["iteration"], run["latest"]["elo"]) == (3, 1002)

    log_iterations(folder / "trial", range(4, 1001))
    with (folder / "trial/metrics.jsonl").open("a") as file:
        file.write('{"iteration": 1001, "elo": NaN, "ladder": 1}\n[]\n{"iteration": 1002, "el')
    run = client.get(path).json()
    assert (run["latest"]["iteration"], run["latest"]["elo"]) == (1001, 2000)
    assert len(run["curves"]["elo"]) <= MOST_POINTS and run["curves"]["elo"][-1][0] == 1000
    (game,) = client.get(f"{path}/games").json()
    assert list(map(tuple, game["moves"])) == MISSED


def test_an_elo_of_release_1_is_the_blend(client, folder):
    log = folder / "trial/metrics.jsonl"
    log.write_text('{"iteration": 0, "elo": 1273}\n' + log.read_text())
    curves = client.get(paths(client)["trial"]).json()["curves"]
    assert (curves["elo_blend"], curves["elo"]) == ([[0, 1273]], [[2, 1002]])


def test_a_bounded_run_has_its_curves_and_says_why_its_games_are_not_served(client, folder):
    save_games(folder / "trial/games.jsonl", Record(MISSED[:3], board_radius=5))
    path = paths(client)["trial"]
    assert client.get(path).json()["latest"]["iteration"] == 3
    answer = client.get(f"{path}/games")
    assert answer.status_code == 422 and "only the infinite board" in answer.text


def test_a_match_has_its_report_and_pages_of_games(client):
    path = paths(client)["match.json"]
    match = client.get(path).json()
    assert match["total_games"] == 52 and "heuristic" in match["report"]
    pages = [client.get(f"{path}/games?start={start}").json() for start in (0, 50, 10**30)]
    assert [game["metadata"]["game"] for game in pages[1]] == ["51", "52"]
    assert list(map(len, pages)) == [50, 2, 0]


def test_a_round_robin_is_a_match_whose_games_are_numbered_as_the_option_counts(client, folder):
    bots = ["random", "heuristic", "heuristic:epsilon=0.5"]
    round_robin(bots, 2, seed=0, verbose=False).save(folder / "trial/all.json")
    path = paths(client)["trial/all.json"]
    assert client.get(path).json()["total_games"] == 6
    games = client.get(f"{path}/games?start=2").json()
    assert [game["number"] for game in games] == [3, 4, 5, 6]
    for game in games:
        by_option = read_record(folder / "trial/all.json", game["number"], None)
        assert list(map(tuple, game["moves"])) == by_option.moves


def test_a_match_is_served_without_its_folders_and_exceptions(client, folder):
    shutil.copy(RELEASE_1 / "round_robin.json", folder)
    path = paths(client)["round_robin.json"]
    served = client.get(path).text + client.get(f"{path}/games").text
    assert "bot.py:bot #1 forfeited" in served and "FileNotFoundError" in served
    assert "/srv" not in served and "book.txt" not in served


def test_a_match_says_whether_it_is_unfinished(client, folder):
    path = paths(client)["match.json"]
    assert not client.get(path).json()["unfinished"]
    saved = json.loads((folder / "match.json").read_text())
    saved["settings"]["num_games"] = 100
    (folder / "match.json").write_text(json.dumps(saved | {"interrupted": True}))
    assert client.get(path).json()["unfinished"]


def live_ones(client):
    return [entry["name"] for entry in client.get("/api/runs").json()["entries"] if entry["live"]]


def test_a_run_is_live_while_its_folder_is_held_and_asking_leaves_no_trace(client, folder):
    files = set(folder.rglob("*"))
    assert live_ones(client) == [] and set(folder.rglob("*")) == files
    for _ in range(2):
        with FileLock(folder / "trial/.lock", timeout=0):
            assert live_ones(client) == ["trial"]
        assert live_ones(client) == []


def test_a_trainers_run_is_live_and_has_games_before_its_first_checkpoint(client, folder):
    seen = []

    def look(metrics):
        seen.append((live_ones(client), client.get(paths(client)["new"] + "/games").json()))

    options = TINY | {"run_dir": folder / "new", "iterations": 1, "checkpoint_every": 5}
    OrcaTrainer(**options, observer=SimpleNamespace(on_iteration_complete=look)).run()
    ((live, games),) = seen
    assert (live, live_ones(client)) == (["new"], [])
    assert games and all(game["metadata"]["iteration"] == "1" for game in games)
    final = client.get(paths(client)["new"] + "/games").json()
    assert [game["number"] for game in final] == [1, 2, 3, 4]
    for game in final:
        assert "model" in (game["metadata"]["playercross"], game["metadata"]["playercircle"])
        by_option = read_record(folder / "new/games.jsonl", game["number"], None)
        assert list(map(tuple, game["moves"])) == by_option.moves


def test_a_sample_game_says_why_it_ended(client, folder):
    save_games(
        folder / "trial/games.jsonl", [Record(MISSED), Record(MISSED[:9], 0), Record(MISSED[:5])]
    )
    games = client.get(paths(client)["trial"] + "/games").json()
    reasons = [game["metadata"]["reason"] for game in games]
    assert reasons == ["six-in-a-row", "proof", "stone-limit"]


def test_a_run_of_release_1_is_served_whole(client, folder):
    with zipfile.ZipFile(RELEASE_1 / "folders.zip") as archive:
        archive.extractall(folder)
    path = paths(client)["run"]
    run = client.get(path).json()
    assert (run["latest"]["iteration"], run["metrics_fault"], run["games_fault"]) == (3, None, None)
    lines = (folder / "run/games.jsonl").read_text().splitlines()
    assert len(client.get(f"{path}/games").json()) == len(lines) == run["total_games"]


@pytest.mark.parametrize(
    "damage",
    [b'{"moves": [[0, 0], [0, 0]]}\n', b'{"moves": [[0,', bytes(99)],
    ids=["illegal", "cut short", "zeros"],
)
def test_damaged_games_hide_neither_the_curves_nor_the_games_before_them(client, folder, damage):
    with (folder / "trial/games.jsonl").open("ab") as file:
        file.write(damage)
    path = paths(client)["trial"]
    run = client.get(path).json()
    assert (run["latest"]["iteration"], run["total_games"], run["metrics_fault"]) == (3, 1, None)
    assert run["games_fault"].startswith("games.jsonl cannot be read: line 2")
    assert len(client.get(f"{path}/games").json()) == 1


@pytest.mark.parametrize(
    "line", [b"\xff\x00", b"[]", b'{"iteration": "4"}', b"[" * 100_000], ids=len
)
def test_damaged_metrics_hide_only_their_own_lines(client, folder, line):
    log = folder / "trial/metrics.jsonl"
    log.write_bytes(line + b"\n\n" + log.read_bytes() + b'{"iteration": 4, "being_writ')
    run = client.get(paths(client)["trial"]).json()
    assert (run["latest"]["iteration"], run["total_games"], run["games_fault"]) == (3, 1, None)
    assert run["metrics_fault"] == "metrics.jsonl is damaged in 1 of its lines"


def test_odd_metrics_are_served(client, folder):
    rows = ({"iteration": n, "loss": 1.5e308, "\ud800": 1} for n in range(2 * MOST_POINTS))
    (folder / "trial/metrics.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert client.get(paths(client)["trial"]).json()["curves"]["loss"][0] == [1, 1.5e308]


def test_a_damaged_match_names_its_cause_and_no_folder(client, folder):
    (folder / "match.json").write_text((folder / "match.json").read_text()[:500])
    answer = client.get(paths(client)["match.json"])
    assert answer.status_code == 409 and folder.parent.name not in answer.text
    assert answer.json()["detail"].startswith("match.json cannot be read: ")
    assert "line 1 column" in answer.text
    assert client.get(paths(client)["trial"]).is_success
