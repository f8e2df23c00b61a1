import asyncio
import re
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from agents.server.stdio import Host
from hexenv import HexGame, make_policy
from tests.agents.server.serving import PATIENCE, WON, Table, connect, serving

KEYWORDS = {"type", "description", "default", "enum", "properties", "required", "items"}
KEYWORDS |= {"minimum", "maximum", "minItems", "maxItems", "maxLength", "pattern"}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data")) as url:
        yield url


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


def once(url, tool, **arguments):
    async def ask():
        async with Client(f"{url}/mcp") as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(ask())


async def own_turn(client, game_id, seat):
    """One wait can run out while the bot compiles."""
    async with asyncio.timeout(PATIENCE):
        while True:
            state = await call(client, "wait_for_turn", game_id=game_id, seat=seat)
            if state["is_over"] or state["current_player"] == seat:
                return state


async def beat_random(client):
    """The game's URL and its last state."""
    assert "random" in [bot["name"] for bot in (await call(client, "list_bots"))["result"]]
    made = await call(client, "create_game", seats=["random", "human"])
    game_id, bot = made["game_id"], make_policy("heuristic", 0)
    joined = await call(client, "join_game", game_id=game_id, name="A model")
    while True:
        state = await own_turn(client, game_id, joined["seat"])
        if state["is_over"]:
            return made["url"], state
        stone = bot.best_move(HexGame.from_moves(state["moves"]))
        await call(client, "place_stones", game_id=game_id, token=joined["token"], stones=[stone])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_wins_a_game_over_http(url, mode):
    async def play():
        async with Client(f"{url}/mcp", mode=mode) as client:
            return await beat_random(client)

    page, state = asyncio.run(play())
    assert page == f"{url}/games/{state['id']}"
    assert "O won by six-in-a-row" in state["board"]


def parts_of(schema):
    """The schema, and every schema within it."""
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    for each in inner + ([schema["items"]] if "items" in schema else []):
        yield from parts_of(each)


def test_schemas_keep_to_what_strict_clients_accept(url):
    async def listed():
        async with Client(f"{url}/mcp") as client:
            return {tool.name: tool for tool in (await client.list_tools()).tools}

    tools = asyncio.run(listed())
    assert tools == asyncio.run(listed())
    for tool in tools.values():
        for part in parts_of(tool.input_schema):
            assert set(part) <= KEYWORDS and isinstance(part["type"], str), tool.name
            assert all(isinstance(choice, str) for choice in part.get("enum", []))
        for part in (*parts_of(tool.input_schema), *parts_of(tool.output_schema)):
            assert not {"prefixItems", "$ref", "$defs"} & set(part), tool.name
            assert ("items" in part) == (part.get("type") == "array"), tool.name
    cell = {"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2}
    assert tools["create_game"].input_schema["properties"]["moves"] == {
        "type": "array",
        "items": cell,
    }


def test_an_optional_argument_may_still_be_null(url):
    made = once(url, "create_game", seats=["human", "human"], moves=None).structured_content
    joined = once(url, "join_game", game_id=made["game_id"], seat=None, name=None)
    assert joined.structured_content["seat"] == 0


def test_the_manuals_example_runs(url, capsys):
    page = (Path(__file__).parents[3] / "docs" / "mcp.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert "http://127.0.0.1:8770" in example
    exec(example.replace("http://127.0.0.1:8770", url), {})
    assert "X to place 2" in capsys.readouterr().out


def test_stdio_shares_a_running_server_and_outlives_it(tmp_path):
    arguments = ["-m", "agents", "mcp", "--data", str(tmp_path)]

    async def play(url, stop_server):
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
            page, state = await beat_random(client)
            assert (page, state["winner"]) == (f"{url}/games/{state['id']}", 1)
            stop_server()
            assert await call(client, "read_board", game_id=state["id"]) == state

    with ExitStack() as running:
        asyncio.run(play(running.enter_context(serving(tmp_path)), running.close))


def test_the_server_of_stdio_is_shared_and_gives_way_to_serve(tmp_path):
    with closing(Host(tmp_path, None)) as first, closing(Host(tmp_path, None)) as second:
        assert first.url() == second.url()
        with connect(first.url()) as http:
            table = Table(http)
        with serving(tmp_path) as url, connect(url) as table.client:
            assert first.url() == second.url() == url
            table.place(0, 0, 0).raise_for_status()
        with connect(first.url()) as table.client:
            assert table.state()["moves"] == [[0, 0]]


def test_the_board_is_text_with_its_threats(url):
    with connect(url) as http:
        table = Table(http, moves=WON[:9])
    text = once(url, "read_board", game_id=table.id).content[0].text
    assert "O to place 2" in text
    assert "X X X(X X)" in text
    assert "wins by filling (5, 0)" in text
    assert "Threats of O: none" in text


def test_analyse_finds_a_forced_win(url):
    with connect(url) as http:
        table = Table(http, moves=WON[:11])
    outlook = once(url, "analyse", game_id=table.id).structured_content
    assert (outlook["value"], outlook["win_turns"]) == (1, 1)
    assert outlook["win_line"] in ([[5, 0]], [[-1, 0]])


def test_a_wait_that_runs_out_gives_the_board(url):
    with connect(url) as http:
        table = Table(http)
    result = once(url, "wait_for_turn", game_id=table.id, seat=1, seconds=0.05)
    assert result.structured_content["current_player"] == 0


def test_a_turn_is_placed_taken_back_resigned_and_exported(url):
    with connect(url) as http:
        table = Table(http, ("heuristic", "human"), WON[:1])
    seat = {"game_id": table.id, "token": table.tokens[1]}
    assert len(once(url, "place_stones", **seat, stones=WON[1:3]).structured_content["moves"]) == 3
    assert once(url, "take_back", **seat).structured_content["moves"] == [[0, 0]]
    assert once(url, "resign", **seat).structured_content["winner"] == 0
    assert "winner[cross]" in once(url, "export_game", game_id=table.id).content[0].text


def test_a_model_hears_of_its_clock_and_answers_offers(url):
    with connect(url) as http:
        new = {"seats": ["human"] * 2, "clock": {"seconds": 600, "increment": 5}}
        game = {"game_id": http.post("/api/games", json=new).json()["id"]}
    x, o = (once(url, "join_game", **game).structured_content["token"] for _ in range(2))

    def told(tool, **arguments):
        return once(url, tool, **game, **arguments).content[0].text

    assert "O 600 s. Each turn adds 5 s" in told("read_board")
    assert "X offers a draw" in told("offer_draw", token=x)
    assert "offers" not in told("offer_draw", token=o, agree=False)
    told("offer_draw", token=o)
    assert "Drawn by agreement" in told("offer_draw", token=x)
    assert "O offers a rematch" in told("offer_rematch", token=o)
    game["game_id"] = re.search(r"rematch is game (\w+)", told("offer_rematch", token=x))[1]
    assert "X has: (0, 0)" in told("place_stones", token=o, stones=[(0, 0)])


def test_a_game_that_nobody_joined_is_aborted_and_not_drawn(url):
    with connect(url) as http:
        table = Table(http, claim=False)
        token = table.claim(0).json()["token"]
    assert "Aborted" in once(url, "resign", game_id=table.id, token=token).content[0].text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"stones": [(1, 0), (0, 0)]}, "occupied"),
        ({"stones": [(1, 0, 0)]}, "at most 2 items"),
        ({"token": "guess"}, "holds no seat"),
        ({"game_id": "abc"}, "no game"),
        ({"game_id": "../bots"}, "game_id"),
    ],
)
def test_a_bad_turn_names_its_cause_and_places_nothing(url, changes, cause):
    with connect(url) as http:
        table = Table(http, moves=WON[:1])
        good = {"game_id": table.id, "token": table.tokens[1], "stones": WON[1:3]}
        result = once(url, "place_stones", **good | changes)
        assert result.is_error
        assert cause in result.content[0].text
        assert table.state()["moves"] == [[0, 0]]
