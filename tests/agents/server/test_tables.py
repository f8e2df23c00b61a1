import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from agents.levels import LEVELS
from agents.loading import CHAMPION
from agents.server.limits import Limits
from agents.server.tables import bot_play, bots, turns
from hexenv import HexGame, load_games, make_policy
from tests.agents.server.serving import PATIENCE, WON, Table, bearer, connect, hold_bots, serving


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def client(tmp_path_factory, models):
    limits = Limits(turn_seconds=0.02)
    data = tmp_path_factory.mktemp("data")
    with serving(data, models=models, limits=limits) as url, connect(url) as client:
        yield client


def at_once(count, request):
    """The status of `request(i)` for each `i`, all sent at one moment."""
    barrier = threading.Barrier(count)

    def send(index):
        barrier.wait()
        return request(index).status_code

    with ThreadPoolExecutor(count) as pool:
        return sorted(pool.map(send, range(count)))


def test_two_people_play_to_a_six(client):
    table = Table(client)
    for q, r in WON:
        state = table.place(table.state()["current_player"], q, r).raise_for_status().json()
    assert state == table.state()
    assert state["moves"] == [list(move) for move in WON]
    assert (state["winner"], state["ending"], state["stones_left"]) == (0, "six-in-a-row", 0)
    assert table.place(0, 6, 0).json() == {"detail": "the game is over"}


def test_a_table_starts_from_given_moves_and_shows_threats(client):
    table = Table(client, moves=WON[:9])
    state, record = table.state(), client.get(f"{table.path}/export?format=jsonl").json()
    assert record["metadata"]["openingstones"] == "9"
    assert (state["start"], state["current_player"], state["stones_left"]) == (9, 1, 2)
    assert [[q, 0] for q in range(6)] in state["threats"][0]
    assert state["threats"][1] == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"seats": ["human"]}, "seats"),
        ({"seats": ["human", "nobody"]}, "no bot is named 'nobody'"),
        ({"seats": ["human", "human"], "moves": [[0, 0], [0, 0]]}, "move 2"),
        ({"seats": ["human", "human"], "moves": [[0.5, 0]]}, "integer"),
        ({"seats": ["human", "human"], "moves": WON}, "over"),
        ({"seats": ["human", "human"], "moves": [[0, 0]] * 10_001}, "at most 10000"),
        ({"seats": ["human", "human"], "move": []}, "move"),
        ({"seats": ["human", "human"], "moves": WON[:3], "start": 4}, "there are 3 moves"),
        ({"seats": ["human", "human"], "clock": {"seconds": 0}}, "clock.seconds"),
        ({"seats": ["random", "random"], "clock": {"seconds": 60}}, "no clock"),
        (
            {
                "seats": ["human", "human"],
                "clock": {"seconds": 9, "increment": 1, "per_turn": True},
            },
            "no increment",
        ),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(client, body, cause):
    answer = client.post("/api/games", json=body)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


@pytest.mark.parametrize(
    ("seat", "cell", "status", "cause"),
    [
        (1, (0, 0), 409, "occupied"),
        (1, (9, 0), 409, "out of reach"),
        (0, (1, 0), 409, "not the turn"),
        (1, (10**30, 0), 422, "body.q"),
        (1, (True, 0), 422, "integer"),
    ],
)
def test_a_bad_stone_changes_nothing(client, seat, cell, status, cause):
    table = Table(client, moves=[(0, 0)])
    before = table.state()
    answer = table.place(seat, *cell)
    assert (answer.status_code, table.state()) == (status, before)
    assert cause in answer.json()["detail"]


@pytest.mark.parametrize("action", ["moves", "resign", "takeback", "draw", "rematch"])
def test_no_one_acts_without_a_token_of_the_table(client, action):
    table, other = Table(client), Table(client)
    before, body = table.state(), {"q": 0, "r": 0} if action == "moves" else {}
    for headers, status in [({}, 401), (bearer("guess"), 403), (bearer(other.tokens[0]), 403)]:
        answer = client.post(f"{table.path}/{action}", json=body, headers=headers)
        assert answer.status_code == status
    assert table.state() == before


def test_only_its_token_reclaims_a_seat(client):
    table = Table(client)
    assert table.claim(0, headers=bearer(table.tokens[0])).json() == {"token": table.tokens[0]}
    assert table.claim(0, headers=bearer(table.tokens[1])).status_code == 403
    assert table.claim(0).status_code == 409
    assert Table(client, ("human", "random")).claim(1).status_code == 409


def test_a_claim_that_brings_its_token_can_be_repeated(client):
    table, claim = Table(client, claim=False), {"name": "Ann", "token": "a" * 32}
    answers = [table.claim(0, json=claim).json() for _ in range(2)]
    assert answers == [{"token": claim["token"]}] * 2
    assert table.state()["version"] == 2
    assert table.claim(0, json={"token": "b" * 32}).json() == {"detail": "seat 0 is taken"}
    assert "of its own" in table.claim(1, json=claim).json()["detail"]
    assert table.claim(1, json={"token": "short"}).status_code == 422
    table.tokens[0] = claim["token"]
    assert table.place(0, 0, 0).status_code == 200


@pytest.mark.parametrize("action", ["moves", "resign", "takeback", "draw", "rematch"])
def test_a_change_that_names_an_old_version_is_refused(client, action):
    table = Table(client, ("human", "random"), WON[:3])
    old = table.state()["version"]
    state = table.act(0, "moves", json={"q": -1, "r": 0, "version": old}).json()
    stone = {"q": -2, "r": 0} if action == "moves" else {}
    answer = table.act(0, action, json=stone | {"version": old})
    assert (answer.status_code, table.state()) == (409, state)
    assert answer.json()["detail"] == f"the table is at version {old + 1}, and not {old}"


def test_many_games_are_read_at_once(client):
    tables = [Table(client, moves=WON[:stones]) for stones in (1, 3)]
    games = client.get("/api/games", params={"id": [tables[0].id, "nothing", tables[1].id]})
    assert games.json() == [table.state() for table in tables]
    assert client.get("/api/games", params={"id": ["nothing"] * 51}).status_code == 422


def test_a_resignation_at_a_table_with_an_open_seat_names_no_winner(client):
    table = Table(client, claim=False)
    table.tokens[0] = table.claim(0).json()["token"]
    state = table.act(0, "resign").json()
    assert (state["is_over"], state["ending"], state["winner"]) == (True, "aborted", None)
    assert state["seats"][1] == {"name": None, "bot": None, "open": False}
    assert table.claim(1).json() == {"detail": "the game is over"}


def test_of_simultaneous_claims_exactly_one_wins(client):
    table = Table(client, claim=False)
    assert at_once(8, lambda _: table.claim(0)) == [200] + [409] * 7


def test_of_simultaneous_stones_on_one_cell_exactly_one_wins(client):
    table = Table(client, moves=[(0, 0)])
    assert at_once(8, lambda _: table.place(1, 1, 0)) == [200] + [409] * 7
    assert table.state()["moves"] == [[0, 0], [1, 0]]


def test_simultaneous_stones_do_not_overrun_the_turn(client):
    table = Table(client, moves=[(0, 0)])
    assert at_once(8, lambda index: table.place(1, index, 1)) == [200] * 2 + [409] * 6


def test_a_name_stays_text(client):
    table = Table(client, claim=False)
    table.claim(0, json={"name": "<b>Zoë]\x1b\n;</b>"})
    assert table.state()["seats"][0]["name"] == "<b>Zoë] ;</b>"
    assert table.claim(1, json={"name": "n" * 41}).status_code == 422


@pytest.mark.parametrize("format", ["htttx", "htttx2", "jsonl"])
def test_a_resigned_game_is_exported_with_its_winner(client, tmp_path, format):
    table = Table(client, moves=WON[:5], claim=False)
    table.tokens[0] = table.claim(0, json={"name": "Ann"}).json()["token"]
    table.claim(1)
    assert table.act(0, "resign").json()["ending"] == "resignation"
    assert table.act(0, "resign").status_code == 409
    file = tmp_path / "game"
    file.write_bytes(client.get(f"{table.path}/export", params={"format": format}).content)
    (record,) = load_games(file)
    assert (record.moves, record.winner, record.metadata["playercross"]) == (WON[:5], 1, "Ann")


def test_events_bring_each_new_state(client):
    table = Table(client)
    with client.stream("GET", f"{table.path}/events") as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        assert next(events) == table.state()
        assert table.place(0, 0, 0).json() == next(events)
        assert table.act(1, "resign").json() == next(events)


def test_an_unknown_game_is_not_found(client):
    for path in ("", "/events", "/export"):
        assert client.get(f"/api/games/nothing{path}").status_code == 404


def test_every_bot_on_offer_plays(client):
    names = [bot["name"] for bot in client.get("/api/bots").json()]
    assert {"level-1", "level-5", "orca", "random", "heuristic", "alphabeta"} <= set(names)
    for name in names:
        assert len(Table(client, ("human", name), [(0, 0)]).turn_of(0)["moves"]) == 3


@pytest.mark.parametrize("number", [level.number for level in LEVELS])
def test_a_level_plays_as_its_spec(number):
    offered = bots.Bots(None, turn_seconds=1).find(f"level-{number}").make
    makers = partial(offered, seed=7), partial(make_policy, f"orca:level={number}", 7)
    for stones in (3, 5):
        ours, theirs = (turns.play_turn(make, HexGame.from_moves(WON[:stones])) for make in makers)
        assert ours == theirs


def test_two_bots_play_to_the_end(client, monkeypatch):
    monkeypatch.setattr(bot_play, "BOT_PAUSE_SECONDS", 0)
    assert Table(client, ("random", "level-4")).until(lambda state: state["is_over"])["winner"] == 1


def test_a_take_back_removes_a_turn_and_its_reply(client):
    table = Table(client, ("human", "heuristic"), WON[:3])
    table.place(0, -1, 0)
    assert len(table.act(0, "takeback").json()["moves"]) == 3
    table.place(0, -1, 0)
    table.place(0, -2, 0)
    assert len(table.turn_of(0)["moves"]) == 7
    assert len(table.act(0, "takeback").json()["moves"]) == 3
    assert "no move of yours" in table.act(0, "takeback").json()["detail"]


def test_a_take_back_reopens_a_lost_game(client):
    table = Table(client, ("heuristic", "human"), WON[:9])
    for cell in WON[9:11]:
        table.place(1, *cell)
    assert table.turn_of(1)["winner"] == 0
    state = table.act(1, "takeback").json()
    assert (len(state["moves"]), state["is_over"]) == (9, False)


def test_given_moves_after_the_start_can_be_taken_back(client):
    table = Table(client, ("human", "random"), WON[:7], start=3)
    assert len(table.act(0, "takeback").json()["moves"]) == 3


def test_there_is_no_take_back_against_a_person(client):
    table = Table(client)
    table.place(0, 0, 0)
    assert table.act(0, "takeback").status_code == 409


def test_a_reply_to_a_turn_that_was_taken_back_is_dropped(client, monkeypatch):
    thinking, release = hold_bots(monkeypatch)
    table = Table(client, ("human", "heuristic"))
    table.place(0, 0, 0)
    assert thinking.wait(PATIENCE)
    table.act(0, "takeback").raise_for_status()
    table.place(0, 100, 100).raise_for_status()
    release.set()
    state = table.turn_of(0)
    assert state["error"] is None
    assert [q > 90 for q, _ in state["moves"]] == [True] * 3


def test_a_model_in_the_folder_is_offered_at_once_and_missed_when_gone(client, models, monkeypatch):
    monkeypatch.setattr(bot_play, "RETRY_SECONDS", 0.05)
    for name in ("mine.safetensors", "pickled.zip", "code.py"):
        shutil.copy(CHAMPION, models / name)
    offered = [bot["name"] for bot in client.get("/api/bots").json() if bot["kind"] == "model"]
    assert offered == ["model:mine.safetensors"]
    table = Table(client, ("human", *offered))
    (models / "mine.safetensors").rename(models / "away")
    table.place(0, 0, 0)
    assert "cannot move" in table.until(lambda state: state["error"])["error"]
    (models / "away").rename(models / "mine.safetensors")
    assert table.turn_of(0)["error"] is None


def test_a_damaged_model_is_refused_and_only_the_log_has_its_path(client, models, caplog):
    (models / "half.safetensors").write_bytes(CHAMPION.read_bytes()[:1000])
    answer = client.post("/api/games", json={"seats": ["human", "model:half.safetensors"]})
    (models / "half.safetensors").unlink()
    assert answer.status_code == 422
    assert str(models) in caplog.text
    assert str(models) not in answer.text


def test_a_seat_is_never_a_spec(client, tmp_path):
    (tmp_path / "bot.py").write_text("def play(game):\n    return 0, 0\n")
    specs = [f"{tmp_path}/bot.py:play", "hexenv.policies.baselines:Random", str(client.base_url)]
    specs += [str(CHAMPION), f"model:{CHAMPION}", f"orca:model={CHAMPION}", "orca:sims=9"]
    for spec in specs:
        answer = client.post("/api/games", json={"seats": ["human", spec]})
        assert "no bot is named" in answer.json()["detail"]
