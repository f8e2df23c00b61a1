"""A request that fails, hangs or loses its answer loses nothing."""

from playwright.sync_api import expect

from tests.agents.server.serving import WON, Table

TROUBLE = "Trying again"


def lose_answer(route):
    route.fetch()
    route.abort()


def fail(route):
    route.abort()


def hang(route):
    """Leaves the request unanswered."""


def refuse(route):
    route.fulfill(status=500, json={"detail": "out of order"})


def test_a_claim_whose_answer_is_lost_keeps_its_seat(visitor, client):
    table = Table(client, claim=False)
    ann = visitor().open(f"/games/{table.id}")
    ann.page.route("**/seats/0", lose_answer)
    ann.button("Play as X").click()
    ann.sees(TROUBLE)
    assert not table.state()["seats"][0]["open"]
    ann.page.unroute_all(behavior="ignoreErrors")
    ann.page.reload()
    ann.sees("Your turn")


def test_whoever_is_second_to_a_seat_watches(visitor, client):
    table = Table(client, claim=False)
    ann = visitor().open(f"/games/{table.id}")
    ann.page.route("**/seats/0", lambda route: (table.claim(0), route.continue_()))
    ann.button("Play as X").click()
    ann.sees("Seat 0 is taken")
    ann.button("Play as O").click()
    ann.sees("Resign")


def test_an_invitation_keeps_its_address(visitor, client):
    table, ann = Table(client, claim=False), visitor()
    ann.page.route(f"**{table.path}", fail)
    ann.open(f"/games/{table.id}").sees(TROUBLE)
    ann.page.unroute_all()
    assert ann.at_table() == table.id
    ann.open("/games/nothing").sees("There is no game 'nothing'")
    assert ann.page.url.endswith("/games/nothing")


def test_the_lobby_and_my_games_tell_of_an_outage_and_come_back(visitor, client):
    ann = visitor().sit(Table(client), 0)
    ann.page.route("**/api/**", fail)
    ann.open().sees(TROUBLE)
    ann.sees("Your games")
    expect(ann.page.get_by_text(TROUBLE)).to_have_count(1)
    ann.page.unroute_all()
    expect(ann.page.get_by_role("link", name="Your turn")).to_be_visible()
    expect(ann.page.get_by_text(TROUBLE)).to_be_hidden()
    ann.start("Same screen")


def test_a_refusal_that_lasts_stays_in_sight(visitor, client):
    ann = visitor()
    for address in ("**/events", "**/api/games?*"):
        ann.page.route(address, refuse)
    panel = ann.sit(Table(client), 0).page.locator("#panel")
    expect(panel).to_contain_text("Out of order. Reload the page")
    ann.open()
    expect(panel).to_contain_text("Out of order.")


def test_people_play_though_the_list_of_bots_is_refused(visitor):
    ann = visitor()
    ann.page.route("**/api/bots", refuse)
    expect(ann.open().page.locator("#panel")).to_contain_text("Out of order. Reload the page")
    expect(ann.button("Start the game")).to_be_disabled()
    ann.start("Same screen")


def test_a_resignation_that_was_to_name_no_winner_loses_no_game(visitor, client):
    table, ann = Table(client, claim=False), visitor()
    table.tokens[0] = table.claim(0).json()["token"]
    ann.page.route("**/events", hang)
    ann.sit(table, 0)
    table.claim(1)
    ann.resign()
    ann.sees("Link for spectators")
    ann.click((0, 0))  # It goes out after any second resignation.
    expect(ann.status).not_to_contain_text("Your turn")
    assert table.state()["ending"] is None


def test_a_turns_second_stone_waits_for_the_first(visitor, client):
    table = Table(client, moves=WON[:1])
    ann = visitor().sit(table, 1)

    def fail_first(route):
        return route.abort() if route.request.post_data_json["q"] == 1 else route.continue_()

    ann.page.route("**/moves", fail_first)
    ann.click((1, 0), (2, 0))
    ann.sees(TROUBLE)
    assert table.state()["moves"] == [[0, 0]]
    ann.page.unroute_all()
    ann.sees("Player X to play")
    assert table.state()["moves"] == [[0, 0], [1, 0], [2, 0]]


def test_a_turns_second_stone_is_dropped_with_a_first_that_is_refused(visitor, client):
    table, held = Table(client, moves=WON[:1]), []
    ann = visitor().sit(table, 1)
    ann.page.route("**/moves", lambda route: held.append(route), times=1)
    ann.click((1, 0), (2, 0))
    ann.sees("Waiting for the server")
    held[0].fulfill(status=400, json={"detail": "not this one"})
    ann.sees("Not this one")
    ann.click((3, 0))
    ann.sees("1 stone left")
    assert table.state()["moves"] == [[0, 0], [3, 0]]


def test_changes_whose_answers_are_lost_are_made_once(visitor, client):
    table, ann = Table(client, ("human", "random"), WON[:3], start=0), visitor()
    ann.page.route("**/events", hang)
    for action in ("moves", "takeback"):
        ann.page.route(f"**/{action}", lose_answer, times=1)
    ann.sit(table, 0).click((-1, 0))
    ann.sees("Your turn, 1 stone left")
    ann.button("Take back").click()
    ann.sees("Your turn, 2 stones left")
    assert len(table.state()["moves"]) == 3


def test_a_stone_is_placed_though_an_offer_has_crossed_it(visitor, client):
    table, ann = Table(client), visitor()
    ann.page.route("**/events", hang)
    ann.sit(table, 0)
    table.act(1, "draw")
    ann.click((0, 0))
    ann.sees("Player O to play")


def test_a_hung_move_shows_a_sign_and_is_sent_again(visitor, client):
    ann = visitor()
    ann.page.clock.install()
    ann.sit(Table(client), 0).page.route("**/moves", hang, times=1)
    with ann.page.expect_request("**/moves"):
        ann.click((0, 0))
    ann.page.clock.fast_forward(3_000)
    ann.sees("Waiting for the server")
    ann.page.clock.fast_forward(12_000)
    ann.sees("Player O to play")


def test_a_stalled_stream_shows_a_sign_and_is_opened_again(visitor, client):
    table, ann = Table(client), visitor()
    ann.page.clock.install()
    ann.sit(table, 1)
    table.place(0, 0, 0)
    ann.sees("Your turn, 2 stones left")
    ann.page.route("**/events", hang)
    ann.page.clock.fast_forward(13_000)  # To the page, the stream has been silent for this long.
    ann.sees("The server does not answer")
    ann.page.unroute_all()
    ann.page.clock.fast_forward(13_000)
    table.place(1, 1, 0)
    ann.sees("Your turn, 1 stone left")
    expect(ann.page.locator("#trouble")).to_be_hidden()


def test_finished_games_hold_no_connection(visitor, client):
    ann = visitor()
    for _ in range(7):
        table, window = Table(client), ann.page.context.new_page()
        window.goto(f"{ann.url}/games/{table.id}")
        expect(window.locator("#status")).to_contain_text("to play")
        table.act(0, "resign")
        expect(window.locator("#status")).to_contain_text("won")
