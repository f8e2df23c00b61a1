"""Clocks, draws, rematches, and games between bots that are stopped or left."""

import time

import pytest

from agents.server.limits import Limits
from agents.server.tables import bot_play, bots, clock
from agents.server.tables import table as table_module
from hexenv import load_games
from tests.agents.server.serving import WON, Table, connect, serving

BOTS = ("random", "random")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    limits = Limits(turn_seconds=0.02, bot_tables=1)
    with serving(tmp_path_factory.mktemp("data"), limits=limits) as url, connect(url) as client:
        yield client


@pytest.fixture
def pass_time(monkeypatch):
    """The tables' clocks stand still, but for the seconds that this is given."""
    moment = [time.monotonic()]
    monkeypatch.setattr(clock, "monotonic", lambda: moment[0])
    return lambda seconds: moment.__setitem__(0, moment[0] + seconds)


def times(state):
    return state["clock"]["remaining"], state["clock"]["running"]


def exported(table, tmp_path):
    (tmp_path / "game").write_bytes(table.client.get(f"{table.path}/export").content)
    return next(load_games(tmp_path / "game"))


@pytest.mark.parametrize(
    ("kind", "after_turn"), [({"increment": 5}, 575), ({"per_turn": True}, 600)]
)
def test_a_clock_charges_the_mover_for_the_whole_turn(client, pass_time, kind, after_turn):
    table = Table(client, clock={"seconds": 600, **kind})
    pass_time(1000)
    assert times(table.place(0, 0, 0).json()) == ([600, 600], 1)
    pass_time(10)
    assert times(table.place(1, 1, 0).json()) == ([600, 590], 1)
    pass_time(20)
    assert times(table.state()) == ([600, 570], 1)
    assert times(table.place(1, 2, 0).json()) == ([600, after_turn], 0)
    pass_time(1)
    table.act(1, "resign")
    pass_time(1000)
    assert times(table.state()) == ([599, after_turn], None)


def test_a_clock_waits_for_both_players(client):
    table = Table(client, claim=False, clock={"seconds": 600})
    table.tokens[0] = table.claim(0).json()["token"]
    table.place(0, 0, 0)
    table.tokens[1] = table.claim(1).json()["token"]
    assert times(table.place(1, 1, 0).json()) == ([600, 600], None)
    assert table.place(1, 2, 0).json()["clock"]["running"] == 0


def test_a_stone_that_comes_too_late_is_refused(client, pass_time):
    table = Table(client, clock={"seconds": 600})
    table.place(0, 0, 0)
    pass_time(601)
    assert table.place(1, 1, 0).json() == {"detail": "the game is over"}


def test_a_game_is_lost_on_time_with_no_request(client, tmp_path):
    table = Table(client, clock={"seconds": 1})
    table.place(0, 0, 0)
    state = table.until(lambda state: state["is_over"])
    assert (state["ending"], state["winner"], times(state)) == ("timeout", 0, ([1, 0], None))
    record = exported(table, tmp_path)
    assert (record.winner, record.metadata["endreason"]) == (0, "time")
    assert record.metadata["timecontrol"] == "Fischer 1+0"


def test_a_bot_plays_on_the_clock_and_nothing_is_taken_back(client, pass_time):
    table = Table(client, ("human", "alphabeta"), clock={"seconds": 600, "increment": 2})
    table.place(0, 0, 0)
    assert times(table.turn_of(0)) == ([600, 602], 0)
    assert "timed game" in table.act(0, "takeback").json()["detail"]


def test_after_a_restart_a_timed_bot_waits_for_a_request(tmp_path, monkeypatch):
    """Its turn would start the clock of a person who is not there."""
    asked = []

    async def never_answer(_, table):
        asked.append(table.state.id)

    monkeypatch.setattr(bot_play.BotPlay, "answer_person", never_answer)
    with serving(tmp_path) as url, connect(url) as client:
        timed = Table(client, ("random", "human"), clock={"seconds": 600})
        untimed = Table(client, ("random", "human"))
    asked.clear()
    with serving(tmp_path) as url, connect(url) as timed.client:
        timed.client.get("/api/bots")
        assert asked == [untimed.id]
        timed.state()
    assert asked == [untimed.id, timed.id]


def test_a_bot_that_is_short_of_time_thinks_for_less():
    orca = bots.Bots(None, turn_seconds=1).find("orca")
    ample, short = (clock.Clock.full(seconds, 0, False).share(0) for seconds in (600, 2))
    assert orca.within(ample).keywords["time"] == 1
    assert orca.within(short).keywords["time"] < 0.2


def test_a_draw_needs_both_seats(client, tmp_path):
    table = Table(client, moves=WON[:3])
    offered = table.act(0, "draw").json()
    assert (offered["draw_offer"], offered["is_over"]) == (0, False)
    assert table.act(0, "draw").json() == offered
    state = table.act(1, "draw").json()
    assert (state["ending"], state["winner"], state["draw_offer"]) == ("agreement", None, None)
    record = exported(table, tmp_path)
    assert (record.winner, record.metadata["endreason"]) == (None, "draw")


def test_an_offer_stands_until_it_is_declined_withdrawn_or_played_past(client):
    table = Table(client)
    for seat in (0, 1):
        table.act(0, "draw")
        assert table.act(seat, "draw", json={"agree": False}).json()["draw_offer"] is None
    table.act(0, "draw")
    assert table.place(0, 0, 0).json()["draw_offer"] == 0
    assert table.place(1, 1, 0).json()["draw_offer"] is None
    table.act(0, "draw")
    assert table.act(1, "resign").json()["rematch_offer"] is None


def test_a_bot_takes_no_offer(client):
    assert "a person in each seat" in Table(client, ("human", "random")).act(0, "draw").text


def test_a_rematch_exchanges_the_seats_and_keeps_tokens_start_and_clock(client):
    table = Table(client, moves=WON[:3], clock={"seconds": 600, "increment": 5})
    assert table.act(0, "rematch").json() == {"detail": "the game is not over"}
    table.place(0, *WON[3])
    table.act(0, "resign")
    assert table.act(0, "rematch").json()["rematch_offer"] == 0
    agreed = table.act(1, "rematch").json()
    assert table.act(0, "rematch", json={"agree": False}).json() == agreed

    table.path = f"/api/games/{agreed['rematch']}"
    state = table.state()
    assert (state["start"], len(state["moves"]), times(state)) == (3, 3, ([600, 600], None))
    assert table.place(0, *WON[3]).json() == {"detail": "it is not the turn of seat 1"}
    assert table.place(1, *WON[3]).status_code == 200


def test_a_game_between_bots_is_stopped_and_makes_room(client):
    for _ in range(2):
        state = client.post(f"{Table(client, BOTS).path}/stop").json()
        assert (state["ending"], state["winner"]) == ("aborted", None)
    assert "only a game between bots" in client.post(f"{Table(client).path}/stop").text


def test_bots_wait_while_nobody_watches_and_go_on_when_there_is_room(client, monkeypatch):
    monkeypatch.setattr(table_module, "WATCHED_SECONDS", 0)
    monkeypatch.setattr(bot_play, "BOT_PAUSE_SECONDS", 0.05)
    left, watched = Table(client, BOTS), Table(client, BOTS)
    with client.stream("GET", f"{watched.path}/events"):
        watched.until(lambda state: len(state["moves"]) > 3)
        assert client.get("/api/games", params={"id": left.id}).json()[0]["moves"] == []
        assert client.post("/api/games", json={"seats": BOTS}).status_code == 429
        assert "so this one waits" in left.until(lambda state: state["error"])["error"]
    assert left.until(lambda state: state["moves"])["error"] is None
    client.post(f"{left.path}/stop")
