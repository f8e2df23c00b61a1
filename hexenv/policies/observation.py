"""`ObservationPolicy`: a function of observations, or a torch module, as a policy."""

from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import numpy.typing as npt

from hexenv import checks, tensors
from hexenv.batch import GameBatch
from hexenv.checks import Cell, quote
from hexenv.engine.cells import Integers
from hexenv.engine.view.planes import Mask, Planes
from hexenv.game import HexGame, IllegalMoveError
from hexenv.policies.protocol import in_play
from hexenv.view import View, checked_dtype, checked_window, observe, window_for

Floats = npt.NDArray[np.float64]
Flags = npt.NDArray[np.bool_]


class ObservationPolicy:
    """Plays what a function of observations chooses. It masks, and does nothing else.

    There is no search, and no win or block by rule, so its results are the function's own.

    Args:
        function: Takes NumPy `observations` `(B, 7, window, window)` and `masks` `(B, window**2)`.
            Gives actions `(B,)`, logits `(B, window**2)`, or a tuple that begins with either.
            A torch module gets the observations alone, on its device, in evaluation mode.
        window: The width of the view. By default 19, or a bounded board's own width.
        dtype: That of the observations: `"float32"` or `"uint8"`.
        temperature: 0 plays the legal cell with the highest logit; the position's hash breaks ties.
            Above 0, a legal cell is drawn from the softmax of the logits divided by it.
        seed: Fixes those draws.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        window: int | None = None,
        dtype: npt.DTypeLike = "float32",
        temperature: float = 0,
        seed: int | None = None,
    ) -> None:
        if isinstance(function, type):
            raise TypeError(f"{function.__name__} is a class: pass an instance of it")
        if not callable(function):
            raise TypeError(f"function must be a function or a torch module, not {quote(function)}")
        self._function = function
        self._window = None if window is None else checked_window(window)
        self._dtype = checked_dtype(dtype)
        self._temperature = checks.number("temperature", temperature, 0)
        self.reset(seed)

    @property
    def window(self) -> int | None:
        """The width of its view; `None` for the usual one."""
        return self._window

    @property
    def board_radius(self) -> int | None:
        """The function's own attribute of that name, which says what board it was made for."""
        return getattr(self._function, "board_radius", None)

    @property
    def settings(self) -> dict[str, Any]:
        """How it plays, with the `sha256` of a torch module's weights."""
        settings = {"window": self._window, "dtype": self._dtype, "temperature": self._temperature}
        if tensors.is_module(self._function):
            settings["sha256"] = tensors.weights_sha256(self._function)
        return settings

    def reset(self, seed: int | None = None) -> None:
        self._random = np.random.default_rng(checks.seed(seed))

    def best_move(self, game: HexGame) -> Cell:
        return self._choose([game])[0]

    def best_moves(self, games: Sequence[HexGame]) -> list[Cell]:
        """A stone for each game, from one call of the function for each width of view."""
        return self._choose(games)

    def best_moves_in_batch(self, games: GameBatch, seeds: Integers) -> Integers:
        """The same as cells `(n, 2)`, for environments. A game's draw is fixed by its seed."""
        seeds = checks.integers("seeds", seeds, (len(games),))
        draws = _draws_from(seeds, games) if self._temperature else _tie_breaks(games.zhash)
        radii = set(games.board_radius.tolist())
        widths = {window_for(self._window, radius or None) for radius in radii}
        if widths != {games.window} or games.is_over.any():
            return np.array(self._cells(list(games), draws), np.int64).reshape(-1, 2)
        return games.actions_to_cells(self._actions(*games.observe(self._dtype), draws))

    def __repr__(self) -> str:
        temperature = f", temperature={self._temperature:g}" if self._temperature else ""
        return f"ObservationPolicy({self._name}{temperature})"

    @property
    def _name(self) -> str:
        function = getattr(self._function, "func", self._function)  # that of a `partial`
        return getattr(function, "__name__", type(function).__name__)

    def _choose(self, games: Sequence[HexGame]) -> list[Cell]:
        if self._temperature:
            return self._cells(games, self._random.random(len(games)))
        return self._cells(games, _tie_breaks([in_play(game).zhash for game in games]))

    def _cells(self, games: Sequence[HexGame], draws: Floats) -> list[Cell]:
        views = [observe(in_play(game), self._window, self._dtype) for game in games]
        actions = np.empty(len(views), np.int64)
        for size in dict.fromkeys(len(view.action_mask) for view in views):
            alike = [index for index, view in enumerate(views) if len(view.action_mask) == size]
            observations = np.stack([views[index].observation for index in alike])
            masks = np.stack([views[index].action_mask for index in alike])
            actions[alike] = self._actions(observations, masks, draws[alike])
        return list(map(View.action_to_cell, views, actions.tolist()))

    def _actions(self, observations: Planes, masks: Mask, draws: Floats) -> Integers:
        """A legal action for each observation. `draws` are uniform in [0, 1)."""
        legal = masks != 0  # before the function can write to them
        answer = self._ask(observations, masks)
        if answer.shape == legal.shape:
            return _sample(self._masked(answer, legal), self._temperature, draws)
        if answer.shape == (len(legal),):
            return self._legal_actions(answer, legal)
        raise ValueError(
            f"{self._name} must give actions of shape {(len(legal),)} or logits of shape "
            f"{legal.shape}, not shape {answer.shape}, for a window of {observations.shape[-1]}"
        )

    def _ask(self, observations: Planes, masks: Mask) -> np.ndarray:
        try:
            if tensors.is_module(self._function):
                answer = tensors.call_module(self._function, observations)
            else:
                answer = self._function(observations, masks)
        except Exception as error:
            given = f"{observations.dtype} observations of shape {observations.shape}"
            advice = " If it expects another width, set window." if self._window is None else ""
            error.add_note(f"This was raised by {self._name}, on {given}.{advice}")
            raise
        first = answer[0] if isinstance(answer, tuple) and answer else answer
        return tensors.as_array(f"the actions or logits that {self._name} gives", first)

    def _masked(self, logits: np.ndarray, legal: Flags) -> np.ndarray:
        logits = np.where(legal, logits, -np.inf)
        best = logits.max(axis=1)
        for is_bad, fault in (
            (np.isnan(best), "NaN as the logit of a legal action"),
            (best == -np.inf, "-inf as the logit of every legal action"),
        ):
            if is_bad.any():
                raise ValueError(f"{self._name} gave {fault}, in row {is_bad.argmax()}")
        return logits

    def _legal_actions(self, answer: np.ndarray, legal: Flags) -> Integers:
        if self._temperature:
            raise ValueError(f"a temperature needs logits, and {self._name} gives actions")
        actions = checks.integers(f"the actions that {self._name} gives", answer)
        count, size = legal.shape
        exists = (actions >= 0) & (actions < size)
        if not (is_legal := exists & legal[np.arange(count), actions * exists]).all():
            row = is_legal.argmin()
            cause = "its mask is 0 there" if exists[row] else f"actions run from 0 to {size - 1}"
            raise IllegalMoveError(
                f"{self._name} gave the illegal action {answer[row]}, in row {row}: {cause}"
            )
        return actions


def _sample(logits: np.ndarray, temperature: float, draws: Floats) -> Integers:
    """An action from the softmax of each row, by inverting its distribution function."""
    best = logits.max(axis=1, keepdims=True)
    weights = logits == best
    if temperature:
        with np.errstate(invalid="ignore", over="ignore"):  # The best may be +inf.
            weights = np.where(weights, 1.0, np.exp((logits - best.astype(float)) / temperature))
    totals = weights.cumsum(axis=1)
    return (totals > draws[:, None] * totals[:, -1:]).argmax(axis=1)


def _tie_breaks(hashes: npt.ArrayLike) -> Floats:
    """A draw that each position fixes. Always taking the first of equals would fill a line."""
    return np.asarray(hashes, np.uint64) % 2**32 / 2**32


def _draws_from(seeds: Integers, games: GameBatch) -> Floats:
    """For each game, a number in [0, 1) that depends on its own seed and position alone."""
    keys = np.stack([seeds, games.zhash.view(np.int64)], axis=1).astype("<i8")
    digests = b"".join(blake2b(key.tobytes(), digest_size=4).digest() for key in keys)
    return np.frombuffer(digests, "<u4") / 2**32
