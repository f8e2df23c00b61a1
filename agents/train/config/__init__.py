"""`TrainConfig`: every option of the trainer."""
# ruff: noqa: RUF009 (`option` makes a dataclass field)

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from agents.arena.rungs import MOST_GAMES
from agents.train.config.options import POSITIVE, Range, Sizes, Texts, option, options_of
from agents.train.config.presets import PRESETS
from agents.train.replay import BLOCKING_BOOST, DEFAULT_CAPACITY, SURVIVAL_BOOST
from hexenv import checks
from hexenv.engine.state import DEFAULT_RADIUS, STONE_LIMIT
from hexenv.game import BOARD_RADII

AUTO = "auto"
SHORTEST_LIMIT = 20  # Room for the longest opening, and for a game that the buffer accepts.
FEWEST_VARIED, MOST_OF_A_KIND = 3, 60  # stones of a varied start

SIZES = (
    *("filters", "blocks", "layers", "heads", "feedforward", "dropout", "aggregation"),
    *("hidden", "head"),
)


@dataclass(frozen=True)
class TrainConfig:
    """The options of a run. `chosen` names those that the user set, which nothing overrides."""

    # The run
    preset: str = option(
        AUTO, "A whole recipe. auto picks one by network and device.", choices=(AUTO, *PRESETS)
    )
    net_config: str = option(
        "standard",
        "A network's name, or module:factory. By default hex-line-2 on a CPU, else standard.",
        flag="config",
        shows_default=False,
    )
    run_dir: Path = option(
        None, "The run's folder. By default runs/NETWORK, or runs/NETWORK-radius-R."
    )
    board_radius: int | None = option(
        None,
        "Train on the bounded board of this radius. By default the infinite one.",
        *BOARD_RADII,
    )
    resume: bool = option(True, "Continue the run in the folder. If off, that run is moved aside.")
    minutes: float | None = option(None, "Stop cleanly after this long.", POSITIVE)
    iterations: int | None = option(None, "Stop when the run has this many in all.", 1)
    seed: int | None = option(None, "Makes the run repeatable. By default drawn.", 0, 2**63 - 1)
    device: str = option(AUTO, "cpu, cuda, cuda:N or mps. auto takes CUDA, then MPS, then the CPU.")
    num_workers: int = option(
        None, "Self-play threads. By default one a core, up to 8.", 1, 256, flag="workers"
    )
    ray: str | None = option(None, "Self-play on Ray: local, auto or a head's HOST:PORT.")
    checkpoint_every: int = option(5, "Iterations between the checkpoints that are kept.", 1)

    # Warm starts. A run that resumes has no more use for them.
    init_from: str | None = option(
        None, "The model to begin with: champion, hexnet, a checkpoint or a run folder."
    )
    init_games: Texts | None = option(
        None, "Fills the buffer first: a file of games, a saved buffer, or a spec that plays them."
    )
    init_positions: int = option(20_000, "A spec plays until the buffer holds this many.", 1)

    # Self-play
    games_per_iter: int = option(100, "Self-play games in an iteration.", 1)
    games_per_task: int = option(2, "Games that a worker plays side by side.", 1)
    max_stones: int = option(
        200, "A self-play or rating game is cut off here.", SHORTEST_LIMIT, STONE_LIMIT
    )
    short_prob: float = option(
        0.0, f"The share of games cut off at an eighth of that, or at {SHORTEST_LIMIT}.", 0, 1
    )
    temp_threshold: int = option(35, "Stones drawn from the search's policy before greedy play.")
    opening_stones: int = option(4, "Up to this many random stones follow the first.", 0, 8)
    varied_prob: float = option(
        0.0, "The share of games from scattered, grouped or jumbled stones.", 0, 1
    )
    varied_stones: int = option(
        MOST_OF_A_KIND,
        f"The most stones of such a start. One of over {MOST_OF_A_KIND} begins with lone stones.",
        FEWEST_VARIED,
        1000,
    )
    heuristic_prob: float = option(0.05, "The share of games against the heuristic.", 0, 1)
    opponents: Texts | None = option(
        None, "Specs to play against, whose moves the network also learns to foresee."
    )
    opponent_prob: float = option(1.0, "The share of games against one of those.", 0, 1)
    colony_prob: float = option(0.05, "The share of games that open with a far colony.", 0, 1)
    stray_prob: float = option(
        0.0, "The share of quiet stones that go on a random one of the search's cells.", 0, 1
    )
    play_out_prob: float = option(1.0, "The share of games that go on after a proof.", 0, 1)

    # Search
    mcts_sims: int = option(400, "Simulations for each stone.", 1)
    mcts_batch_size: int = option(64, "Leaves that a worker sends at once.", 1, flag="mcts-batch")
    c_puct: float = option(1.5, "The weight of exploration in the search.", POSITIVE)
    dirichlet_alpha: float = option(0.3, "The concentration of the root noise.", POSITIVE)
    dirichlet_epsilon: float = option(0.25, "The noise's share of the root prior.", 0, 1)
    gumbel: bool = option(
        False, "Gumbel search at the root, in place of its noise. Suits few simulations."
    )
    solver_nodes: int = option(32, "The solver's budget at a leaf. 0 turns all solving off.")
    use_ab_hybrid: bool = option(
        True, "Check for a forced win at self-play's roots.", flag="ab-hybrid"
    )
    ab_hybrid_depth: int = option(4, "The longest win that this check finds, in turns.", 1, 40)
    root_solver_nodes: int = option(2_000, "The solver's budget in this check.", 1, 10_000_000)
    play_style: str = option(
        "distant", "distant also tries cells far from the stones.", choices=("distant", "close")
    )
    distant_explore_prob: float = option(0.25, "The chance that a search tries them.", 0, 1)
    distant_range: Range = option((2, 5), "Their distance from any stone.", 1, DEFAULT_RADIUS)
    c_blend_adjacent: float = option(0.15, "The heuristic's share of a near cell's prior.", 0, 1)
    c_blend_distant: float = option(0.05, "The heuristic's share of a far cell's prior.", 0, 1)
    blend_warmup: int = option(0, "Iterations over which both shares fall from 1 to their values.")

    # Learning
    train_steps: int = option(200, "Optimiser steps in an iteration.", 1)
    batch_size: int = option(1024, "Positions in a step.", 1)
    micro_batch_size: int | None = option(
        None, "The most positions on a device at once. A step adds up their gradients.", 1
    )
    lr: float = option(0.001, "Adam's learning rate.", POSITIVE)
    policy_weight: float = option(1.0, "The weight of the policy's cross-entropy in the loss.")
    value_weight: float = option(3.0, "The weight of the value's squared error.")
    threat_weight: float = option(0.1, "The weight of the threat counts' Huber loss.")
    soap: bool = option(False, "Run Adam on the principal axes of each layer's gradients.")
    weight_decay: float = option(1e-4, "Decoupled weight decay.")
    grad_clip: float = option(1.0, "The largest gradient norm. 0 is off.")
    mixed_precision: bool = option(False, "Train in 16 bits, with a scaled loss.")
    weight_average: int = option(
        0, "Play with a moving average of about this many steps' weights. 0 is off."
    )
    value_lambda: float = option(
        1.0, "λ of the value target. 1 is the outcome; less mixes in search values.", 0, 1
    )
    use_augmentation: bool = option(True, "Train under all 12 symmetries.", flag="augmentation")
    use_adaptive_lr: bool = option(True, "Cosine schedule with warm restarts.", flag="adaptive-lr")
    scheduler_T0: int = option(50, "Iterations in its first cycle.", 1, flag="scheduler-t0")
    scheduler_Tmult: int = option(2, "How much longer each cycle is.", 1, flag="scheduler-tmult")
    scheduler_eta_min: float = option(1e-4, "The learning rate at the end of a cycle.")

    # Replay
    buffer_size: int = option(DEFAULT_CAPACITY, "Positions in the replay buffer.", 1)
    use_length_priority: bool = option(
        True, "Draw more often from longer games.", flag="length-priority"
    )
    blocking_priority_boost: float = option(
        BLOCKING_BOOST, "Multiplies the priority of a stone that blocks a threat.", POSITIVE
    )
    survival_priority_boost: float = option(
        SURVIVAL_BOOST, "Multiplies the priority of a threat that was survived.", POSITIVE
    )

    # Rating
    elo_every: int = option(2, "Iterations between ratings. 0 is off.")
    elo_first: int = option(
        0, "Below elo_every, also rate at this iteration, at 4 times it, and so on. 0 is off."
    )
    elo_sims: int = option(30, "Simulations for each stone of a rating game.", 1)
    elo_ladder_games: int = option(
        32, "Games on the ladder, for elo. They are in pairs. 0 is off.", 0, MOST_GAMES
    )
    elo_games: int = option(4, "Games against each past model, for the blend. 0 is off.")
    elo_max_opponents: int = option(6, "Past models in a rating.", 1)
    elo_baseline_games: int = option(
        4, "Games against random and the heuristic, each, for the blend. 0 is off."
    )
    vault_size: int = option(200, "Past models kept, as checkpoints and as opponents.", 2)

    # Curriculum and tuner
    use_curriculum: bool = option(
        True, "Set simulations and games by the hours trained.", flag="curriculum"
    )
    plateau_threshold: float = option(15.0, "A smaller gain in the blend is no progress.")
    plateau_iters: int = option(10, "Iterations without progress that make a plateau.", 1)
    plateau_boost: int = option(50, "Simulations that the curriculum adds at a plateau.")
    use_auto_tuner: bool = option(True, "Adjust options by a few rules.", flag="auto-tuner")

    # Sizes. Each is for the networks that have it, and by default is the network's own.
    sizes: Sizes | None = option(
        None, "Any sizes of the network, by name: the arguments of its factory.", flag="size"
    )
    filters: int | None = option(None, "Channels of a convolutional network.", 1)
    blocks: int | None = option(None, "Residual blocks.", 1)
    layers: int | None = option(None, "Attention layers, or the GNN's message-passing layers.", 1)
    heads: int | None = option(None, "Attention heads.", 1)
    feedforward: int | None = option(None, "The width of the transformer's feed-forward part.", 1)
    dropout: float | None = option(None, "The transformer's dropout.", 0, 1)
    aggregation: str | None = option(
        None, "How the GNN joins messages.", choices=("mean", "sum", "max")
    )
    hidden: int | None = option(None, "The width of a line network's pattern MLP.", 1)
    head: int | None = option(None, "The width of hex-line's head.", 1)

    chosen: frozenset[str] = frozenset()

    @property
    def ladder_games(self) -> int:
        """Those of a rating. The ladder is on the infinite board."""
        return 0 if self.board_radius else self.elo_ladder_games

    @property
    def network_sizes(self) -> dict[str, Any]:
        """The arguments for `create_network`."""
        named = {name: value for name in SIZES if (value := getattr(self, name)) is not None}
        return (self.sizes or {}) | named


OPTIONS = options_of(TrainConfig)


def checked_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Each value as the config holds it. None stands for an option that is not given."""
    checks.has_keys("a table of options", options)
    for name in options:
        if name not in OPTIONS:
            raise TypeError(f"there is no training option {name!r}{_hint(name)}")
    given = {name: value for name, value in options.items() if value is not None}
    return {name: OPTIONS[name].checked(value) for name, value in given.items()}


def _hint(name: str) -> str:
    meanings = {each.flag: each.name for each in OPTIONS.values()} | {key: key for key in OPTIONS}
    close = get_close_matches(name, meanings, n=1)
    return f"; did you mean {meanings[close[0]]!r}?" if close else ". A network's own go in sizes"
