import hashlib
import json
import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from agents import Bot, rate
from agents.arena import BrokenBotError, ladder
from agents.arena.openings import shape_of
from agents.arena.rungs import ANCHOR, RUNGS, VERSION, ladder_settings
from agents.arena.statistics import Group, Sample, rating_against, score_of
from agents.loading import load_model
from hexenv import HexGame, make_policy
from hexenv.policies.files import import_file

PINNED = Path(__file__).with_name("ladder_1.json")
MANUAL = Path(__file__).parents[3] / "docs" / "rating.md"
WEAK = "heuristic:epsilon=0.35"


def digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def play_of(spec):
    """Its first stones against itself from two openings, which reach threats and blocks."""
    policy, games = make_policy(spec), []
    for seed, opening in enumerate(ladder_settings(0).openings[:2]):
        game = HexGame.from_dict(opening | {"max_stones": 45})
        policy.reset(seed)
        while not game.is_over:
            game.place(*policy.best_move(game))
        games.append(game.moves)
    return digest(games)


def pairs(*points):
    return Sample(Counter(Group(each, 2) for each in points))


def test_the_ladder_is_frozen():
    """If this fails, published ratings no longer compare. Keep the old play, or add a version."""
    pinned = json.loads(PINNED.read_text())
    assert (VERSION, digest(ladder_settings(0).openings)) == (pinned["version"], pinned["openings"])
    assert [[*rung, play_of(rung.spec)] for rung in RUNGS] == pinned["rungs"]


def test_close_rungs_lead_from_random_to_the_champion_and_are_in_the_manual():
    assert (RUNGS[0].spec, ANCHOR) == ("random", ("heuristic", 1000))
    assert RUNGS[-1].spec.startswith("orca:model=champion-2,sims=320,temperature=0,")
    assert all(0 < upper.elo - lower.elo <= 250 for lower, upper in pairwise(RUNGS))
    page = MANUAL.read_text("utf-8")
    assert all(f"| `{rung.spec}` | {rung.elo} |" in page for rung in RUNGS)


def test_the_openings_are_distinct_and_a_seed_only_chooses_the_first():
    first, second = (ladder_settings(seed).openings for seed in (0, 1))
    assert len({shape_of(HexGame.from_dict(each).stones) for each in first}) == 500
    assert first[0] != second[0]
    assert sorted(map(str, first)) == sorted(map(str, second))


@pytest.mark.parametrize("place", [4, 10, RUNGS.index(ANCHOR)])
def test_a_rung_gets_its_own_rating_back(place):
    rung = RUNGS[place]
    rating = rate(rung.spec, seed=1)
    low, high = rating.elo_interval
    assert rating.elo - 60 <= low <= rung.elo <= high <= rating.elo + 60
    near = [each for each in rating.rungs if abs(each.elo - rung.elo) <= 250]
    assert sum(each.games for each in near) > 0.75 * rating.total_games


def test_workers_change_nothing_and_the_seed_does():
    alone = rate(WEAK, 60, seed=3)
    assert rate(WEAK, 60, seed=3, workers=2) == alone
    assert rate(WEAK, 60, seed=4).games != alone.games
    assert sum(rung.games for rung in alone.rungs) == alone.total_games == 60
    data = json.loads(json.dumps(alone.to_dict(), allow_nan=False))
    assert (data["ladder"], data["settings"]["spec"], data["elo"]) == (1, WEAK, alone.elo)


def test_a_guess_chooses_the_first_rung_and_a_wrong_one_is_overcome():
    assert [rung.spec for rung in rate(WEAK, 2, guess=-1e6).rungs] == ["random"]
    assert rate(WEAK, 100, guess=-1500).elo == pytest.approx(rate(WEAK, 100).elo, abs=150)


def test_a_searchs_settings_are_spelt_out():
    settings = rate(Bot.orca(sims=2, temperature=0.5), 2).settings
    assert (settings["sims"], settings["temperature"], settings["solver_nodes"]) == (2, 0.5, 48)
    assert settings["sha256"] == Bot.orca()._sha256


def test_a_policy_below_the_ladder_gets_a_bound_and_its_forfeits_are_told():
    rating = rate(lambda game: (0, 0))
    assert rating.elo == RUNGS[0].elo - 400
    low, high = rating.elo_interval
    assert low == -math.inf and rating.elo <= high <= rating.elo + 60
    assert rating.to_dict()["elo_interval"][0] is None
    assert rating.forfeits == rating.total_games
    assert f"{high:.0f} or less" in str(rating)
    assert "illegal-move" in rating.forfeit_cause


def test_a_policy_above_the_ladder_gets_a_bound(monkeypatch):
    monkeypatch.setattr(ladder, "RUNGS", RUNGS[:4])
    monkeypatch.setattr(ladder, "SCALE", (ladder.SCALE[0], RUNGS[3].elo + 400))
    rating = rate("heuristic")
    assert rating.elo == RUNGS[3].elo + 400
    assert rating.elo_interval == (pytest.approx(rating.elo, abs=60), math.inf)
    assert "beyond the ladder's reach" in str(rating)


@pytest.mark.parametrize("games", [2, None])
def test_a_broken_policy_gets_no_rating(games):
    with pytest.raises(BrokenBotError, match="ZeroDivisionError"):
        rate(lambda game: 1 / 0, games)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"games": 7}, "even"), ({"games": 1002}, "games"), ({"guess": math.nan}, "guess")],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        rate("random", **options)


def test_a_bare_network_is_told_how_to_play():
    with pytest.raises(TypeError, match=r"Bot\(net\).*ObservationPolicy"):
        rate(load_model("champion"))


NETWORK_FILE = """
import torch
from hexenv import ObservationPolicy
net = torch.nn.Sequential(torch.nn.Conv2d(7, 1, 1), torch.nn.Flatten())
net.board_radius = 5
policy = ObservationPolicy(net, window=11)
"""


def test_a_torch_module_is_identified_by_its_weights(tmp_path):
    (file := tmp_path / "own.py").write_text(NETWORK_FILE)
    with pytest.raises(BrokenBotError, match=r"use hexenv\.ObservationPolicy"):
        rate(f"{file}:net", 2)
    with pytest.warns(UserWarning, match="trained on a board of radius 5"):
        before = rate(f"{file}:policy", 2, guess=-900).to_dict()
        import_file(str(file)).net[0].bias.data += 1
        later = rate(f"{file}:policy", 2).settings
    assert (before["guess"], before["settings"]["window"]) == (-900, 11)
    assert before["settings"]["sha256"] != later["sha256"]
    json.dumps(before)


def test_a_network_of_a_bounded_board_is_warned_of():
    with pytest.warns(UserWarning, match="trained on a board of radius 5"):
        rate(Bot(replace(load_model("champion"), board_radius=5), sims=1), 2)


@pytest.mark.parametrize("sample", [pairs(*[2, 1, 1.5, 0, 2] * 8), pairs(2, 2, 2), pairs(0)])
def test_against_one_opponent_it_is_the_arenas_elo(sample):
    elo, interval = rating_against({0: sample})
    assert (elo, *interval) == pytest.approx((sample.elo, *sample.elo_interval), abs=1)


@pytest.mark.parametrize("repeat", [0, 0.5])
def test_the_interval_holds_the_true_elo(repeat):
    """`repeat` is the chance that a pair's second game goes as its first."""
    generator, held = np.random.default_rng(0), 0

    def sample(lead):
        first, second = generator.random((2, 15)) < score_of(lead)
        return pairs(*first + 1.0 * np.where(generator.random(15) < repeat, first, second))

    for _ in range(300):
        low, high = rating_against({elo: sample(70 - elo) for elo in (-200, 0, 200)})[1]
        held += low <= 70 <= high
    assert 0.92 <= held / 300 <= 0.99
