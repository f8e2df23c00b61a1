import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from agents.loading import make_evaluator
from agents.mcts import Searcher, SearchSettings, storage
from agents.mcts.result import result_of
from agents.mcts.tree import children_in
from hexenv import HexGame, observe
from tests.rules import LIMIT, distance, long_game, position, wander
from tests.search.test_solver import after, open_positions

QUIET = [(0, 0), (1, 1), (-1, 2), (2, -1), (0, 3)]
NO_SOLVER = SearchSettings(solver_nodes=0)


def indifferent(observations):
    return np.zeros((len(observations), 361)), np.zeros(len(observations))


def search(net, game, sims=200, seed=0, **settings):
    return Searcher(make_evaluator(net), SearchSettings(**settings), seed).search([game], sims)[0]


def finish_turn(net, game, settings):
    tree, player = Searcher(make_evaluator(net), settings, seed=0), game.current_player
    while not game.is_over and game.current_player == player:
        game.place(*tree.search([game], 50)[0].best)


@pytest.fixture(params=[None, indifferent], ids=["in the kernel", "in batches"])
def net(request):
    return request.param


@pytest.mark.parametrize("mover", "XO")
@pytest.mark.parametrize(("row", "stones_left"), [("# # . # . #", 2), ("# # # # . #", 1)])
def test_wins_without_the_solver(net, mover, row, stones_left):
    game = position(row.replace("#", mover), to_move=mover, stones_left=stones_left)
    finish_turn(net, game, NO_SOLVER)
    assert game.winner == "XO".index(mover)


@pytest.mark.parametrize(("mover", "enemy"), ["XO", "OX"])
@pytest.mark.parametrize(("row", "stones_left"), [("# # # #", 2), ("# # . # . #", 1)])
@pytest.mark.parametrize("gumbel", [False, True])
def test_blocks_without_the_solver(net, mover, enemy, row, stones_left, gumbel):
    game = position(row.replace("#", enemy), to_move=mover, stones_left=stones_left)
    finish_turn(net, game, SearchSettings(solver_nodes=0, gumbel=gumbel))
    assert game.threats("XO".index(enemy)) == []


def test_a_block_by_two_stones_is_tried_where_one_would_do():
    own = [(-2, 0), *((q, r) for q in (-1, 5) for r in (1, 2, 3))]
    game = HexGame.from_position(dict.fromkeys(own, 0) | {(q, 0): 1 for q in range(4)}, 0)
    result = search(None, game, 2_000, solver_nodes=0)
    assert result.proven == 1 and result.best in {(-1, 0), (5, 0)}


def test_threats_that_cannot_be_blocked_are_a_proven_loss(net):
    result = search(net, position("O O O O", ".", ".", ". . . . . . . O O O O"))
    assert (result.proven, result.value) == (-1, -1) and result.simulations < 10


def test_threads_may_share_a_searcher():
    tree, games = Searcher(make_evaluator(None)), [HexGame.from_moves([(n, 0)]) for n in range(20)]
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(lambda game: tree.search([game], 300)[0], games))
    assert [result.simulations for result in results] == [300] * 20


def test_blocks_two_threats_that_no_one_view_holds(net):
    stones = {(q + far, 0): 1 for q in (0, 1, 2, 4, 5) for far in (0, 40)}
    game = HexGame.from_position(stones, to_move=0)
    finish_turn(net, game, NO_SOLVER)
    assert sorted(game.moves) == [(3, 0), (43, 0)]


@pytest.mark.parametrize("stones_left", [1, 2])
@pytest.mark.parametrize("favoured", [0, 1])
def test_a_value_changes_sign_only_with_the_player(favoured, stones_left):
    def partial(observations):
        return indifferent(observations)[0], np.where(
            observations[:, 3, 0, 0] == favoured, 0.5, -0.5
        )

    result = search(partial, position("X . O", stones_left=stones_left), 500, solver_nodes=0)
    assert result.value == pytest.approx(0.5 if favoured == 0 else -0.5)


def test_the_network_sees_what_observe_shows_at_the_root_and_below():
    def watching(observations):
        seen.extend(each.tobytes() for each in observations)
        return indifferent(observations)

    *_, game = wander(1, 14, leaps=0.6)
    seen = []
    result = search(watching, game, 20, solver_nodes=0)
    assert seen[0] == observe(game).observation.tobytes()
    assert observe(after(game, [result.best])).observation.tobytes() in seen


def test_leaves_are_batched_across_games_and_budgets_are_exact():
    def counting(observations):
        sizes.append(len(observations))
        return indifferent(observations)

    sizes, games = [], [HexGame.from_moves([(0, 0), (n, 1)]) for n in range(8)]
    results = Searcher(make_evaluator(counting), SearchSettings(batch_size=32)).search(games, 64)
    assert [result.simulations for result in results] == [64] * 8
    assert sizes[0] == 8 and max(sizes) == 32 and np.mean(sizes) > 24


@pytest.mark.parametrize("root_solver_nodes", [0, 2_000])
def test_a_proof_becomes_the_policy_and_the_value(root_solver_nodes):
    game = position("X X X", ".", ".", ". . . . . . . X X X")
    result = search(None, game, root_solver_nodes=root_solver_nodes)
    assert (result.value, result.proven) == (1.0, 1)
    for cell in result.cells[result.policy > 0].tolist():
        assert after(game, [cell]).solve().win
    assert search(None, game, 1, solver_nodes=0).proven == 0


@pytest.mark.parametrize("root_solver_nodes", [0, 2_000])
def test_every_proof_that_is_backed_up_is_true(root_solver_nodes):
    proofs = {1: 0, -1: 0}
    for game in open_positions(range(12)):
        result = search(None, game, 100, root_solver_nodes=root_solver_nodes, solver_nodes=8)
        if result.proven == 1:
            assert game.solve().win or after(game, [result.best]).defences().lost
        if result.proven == -1:
            assert game.defences().lost
        proofs[result.proven] = proofs.get(result.proven, 0) + 1
    assert proofs[1] > 10 and proofs[-1] > 3


def test_a_much_visited_node_gets_a_larger_solve():
    def largest_budget(**options):
        searcher = Searcher(make_evaluator(None), SearchSettings(solver_nodes=1, **options))
        searcher.search([game := HexGame.from_moves(long_game(120, stride=2))], 2_000)
        tree = searcher._trees[id(game)]
        bits = tree.nodes["solved"][1 : tree.state["used"].item()]
        return {int(each) for each in bits} - {0, 1, 11, 64}  # none, a leaf's, the check's, any

    assert largest_budget() and not largest_budget(retry_proofs=False)


@pytest.mark.parametrize(("lead", "chosen"), [(0.05, 0), (0.09, 1)])
def test_a_better_value_can_outweigh_twice_the_visits(lead, chosen):
    searcher = Searcher(make_evaluator(None), NO_SOLVER)
    searcher.search([HexGame.from_moves(QUIET)], 1)
    (tree,) = searcher._trees.values()
    children = tree.nodes[slice(*children_in(tree.nodes[0]["link"].item()))]
    children["visits"][:2], children["value"][:2] = (200, 100), (0.5, 0.5 + lead)
    result = result_of(tree.state, tree.nodes)
    assert result.best == tuple(result.cells[chosen]) and result.policy.argmax() == 0


@pytest.mark.parametrize(("options", "power"), [({}, 0.55), ({"flatten_root": False}, 1)])
def test_the_roots_prior_is_flattened_unless_that_is_off(options, power):
    def graded(observations):
        logits, values = indifferent(observations)
        logits[:, 181:184] = 9, 3, 2
        return logits, values

    game = HexGame.from_moves([(0, 0)])
    result = search(graded, game, 1, solver_nodes=0, **options)
    _, second, third = np.sort(result.policy)[:-4:-1]
    assert second / third == pytest.approx(np.exp(power), rel=0.01)


def test_the_subtree_is_kept_for_the_next_stone():
    tree, game = Searcher(make_evaluator(None)), HexGame.from_moves(QUIET)
    game.place(*tree.search([game], 2_000)[0].best)
    kept, fresh = tree.search([game.clone()], 1)[0], search(None, game, 1)
    assert kept.policy.tolist() != fresh.policy.tolist()
    assert tree._trees.popitem()[1].nodes["visits"][0] > 100
    other = HexGame.from_moves(QUIET[::-1])
    assert tree.search([other], 30)[0].policy.tolist() == search(None, other, 30).policy.tolist()


def test_both_orders_of_a_turn_share_one_evaluation():
    def fond_of_two_cells(observations):
        seen.extend(each[:2].tobytes() for each in observations)
        logits = np.full((len(observations), 361), -30.0)
        logits[:, [100, 200]] = 0
        return logits, np.zeros(len(observations))

    seen = []
    result = search(fond_of_two_cells, position("O"), 4, batch_size=1)
    assert result.simulations == 4 and len(seen) == len(set(seen)) == 4  # the root's is the fourth


def test_a_kept_tree_with_shared_children_stays_whole():
    tree, game = Searcher(make_evaluator(None)), HexGame.from_moves(QUIET)
    while game.total_stones < 30 and not game.is_over:
        game.place(*tree.search([game], 1_500)[0].best)
        (kept,) = tree._trees.values()
        nodes = kept.nodes[: kept.state["used"].item()]
        assert (nodes["visits"] >= 0).all() and (abs(nodes["value"]) <= 1).all()
        assert (children_in(nodes["link"])[1] <= len(nodes)).all()


def test_a_full_pool_ends_the_search_with_a_move(net, monkeypatch):
    monkeypatch.setattr(storage, "MOST_NODES", 60_000)
    tree, game = Searcher(make_evaluator(net)), HexGame.from_moves(QUIET)
    for _ in range(3):
        result = tree.search([game], 20_000)[0]
        assert 100 < result.simulations < 10_000
    game.place(*result.best)


@pytest.mark.parametrize(
    "game",
    [
        HexGame(),
        HexGame.from_moves([(LIMIT, -LIMIT)]),
        HexGame.from_moves([(-700, -33)], radius=5),
        HexGame.from_moves(QUIET, max_stones=7),
        HexGame.from_moves(long_game(900)),
    ],
    ids=["empty", "at the limit", "short reach", "near the end", "wide"],
)
@pytest.mark.parametrize("gumbel", [False, True])
def test_offers_only_legal_cells(net, game, gumbel):
    options = {"distant_prob": 1.0, "distant_range": (4, 8), "blend_adjacent": 0.2}
    result = search(net, game, 60, gumbel=gumbel, dirichlet_epsilon=0.25, **options)
    assert result.policy.sum() == pytest.approx(1) and abs(result.value) <= 1
    assert len({after(game, [cell]).zhash for cell in result.cells.tolist()}) == len(result.cells)


@pytest.mark.parametrize("settings", [{"dirichlet_epsilon": 0.5}, {"gumbel": True}])
def test_noise_follows_the_seed(settings):
    game = HexGame.from_moves(QUIET)
    runs = [[search(None, game, 32, seed, **settings).best for seed in range(8)] for _ in range(2)]
    assert runs[0] == runs[1] and len(set(runs[0])) > 1


def test_gumbel_finds_the_best_move_against_the_prior():
    def fond_of_one_cell(observations):
        logits = np.full((len(observations), 361), -9.0)
        logits[:, 196:204], logits[:, 200] = 0, -0.5
        own = np.where(observations[:, 3, 0, 0] == 0, 1, -1)
        return logits, 0.8 * own * observations[np.arange(len(own)), (1 - own) // 2, 10, 10]

    game = position("O", stones_left=1)
    results = [search(fond_of_one_cell, game, 64, seed, gumbel=True) for seed in range(10)]
    assert sum(result.best == (1, 1) for result in results) >= 6  # Its prior is under a tenth.
    assert all(result.cells[result.policy.argmax()].tolist() == [1, 1] for result in results)
    assert all(result.value > 0.4 for result in results)  # The poor moves, worth 0, do not count.


def test_the_heuristics_share_steers_an_indifferent_network():
    game = position("X X X . . . . . O")
    blended = search(indifferent, game, 30, solver_nodes=0, blend_adjacent=1.0, blend_distant=1.0)
    assert blended.best[1] == 0 != search(indifferent, game, 30, solver_nodes=0).best[1]


def test_distant_cells_join_the_root():
    game = HexGame.from_moves(QUIET)
    cells = search(None, game, distant_prob=1.0, distant_range=(5, 6)).cells.tolist()
    gaps = [min(distance(cell, stone) for stone in QUIET) for cell in cells]
    assert [gap for gap in gaps if gap > 3] == gaps[-4:] and set(gaps[-4:]) <= {5, 6}


def test_a_pickled_searcher_continues_identically():
    tree, game = Searcher(make_evaluator(indifferent), seed=0), HexGame.from_moves(QUIET)
    game.place(*tree.search([game], 100)[0].best)
    other = pickle.loads(pickle.dumps(tree))
    assert other.search([game], 50)[0].policy.tolist() == tree.search([game], 50)[0].policy.tolist()


def test_a_subtree_of_another_layout_is_dropped():
    (tree, other, fresh), game = (
        (Searcher(make_evaluator(None)) for _ in "abc"),
        HexGame.from_moves(QUIET),
    )
    tree.search([game], 100)
    plain = tree.to_plain()
    other.load_plain(plain | {"trees": [("<i8", *plain["trees"][0][1:])]})
    kept, *policies = (each.search([game], 50)[0].policy.tolist() for each in (tree, other, fresh))
    assert kept != policies[0] == policies[1]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "must return"),
        ((np.zeros((1, 360)), np.zeros(1)), "shape"),
        ((np.zeros((1, 361)), np.zeros(2)), "shape"),
        ((np.full((1, 361), np.nan), np.zeros(1)), "not finite"),
        ((np.zeros((1, 361)), [np.inf]), "not finite"),
    ],
)
def test_a_wrong_answer_from_a_network_is_named(answer, message):
    with pytest.raises((TypeError, ValueError), match=message):
        search(lambda observations: answer, HexGame.from_moves(QUIET))


@pytest.mark.parametrize(
    "setting", [{"c_puct": -1}, {"solver_nodes": 1.5}, {"distant_range": (3, 2)}, {"batch_size": 0}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises((TypeError, ValueError), match=next(iter(setting))):
        SearchSettings(**setting)
