import shutil
from pathlib import Path

import pytest

from agents import round_robin
from agents.server.api.run_files import MOST_POINTS
from hexenv import Record, save_games
from tests.agents.server.serving import connect, serving
from tests.agents.server.studied import MISSED, fill_runs_folder, log_iterations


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


def test_a_round_robin_is_a_match_too(client, folder):
    bots = ["random", "heuristic", "heuristic:epsilon=0.5"]
    round_robin(bots, 2, seed=0, verbose=False).save(folder / "trial/all.json")
    assert client.get(paths(client)["trial/all.json"]).json()["total_games"] == 6


def test_a_match_is_served_without_its_folders_and_exceptions(client, folder):
    shutil.copy(Path(__file__).parents[2] / "release_1/round_robin.json", folder)
    path = paths(client)["round_robin.json"]
    served = client.get(path).text + client.get(f"{path}/games").text
    assert "bot.py:bot #1 forfeited" in served and "FileNotFoundError" in served
    assert "/srv" not in served and "book.txt" not in served


def test_a_damaged_file_is_explained_in_the_log_alone(client, folder, caplog):
    (folder / "match.json").write_text((folder / "match.json").read_text()[:500])
    answer = client.get(paths(client)["match.json"])
    assert answer.status_code == 409 and str(folder) not in answer.text
    assert str(folder / "match.json") in caplog.text
