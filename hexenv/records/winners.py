"""Decides how a file names its winners: once for the file, from all its evidence.

`1` is the second player beside `0`, and the first beside `2` or `-1`. Each game rules out the
conventions that lack its code or go against its board. A game is given out when all that remain
agree on it, since later games can then bring an error but no other answer. Until then it waits in
a temporary file with those behind it, so nothing is read twice, and a pipe does as well as a file.
"""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import product
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from hexenv.records.errors import LineError, brief
from hexenv.records.record import Record, check_winner
from hexenv.records.values import Code, code_of

BOTH_PLAYERS = "both players are given as the winner"
OPTION = (
    "give the file's codes for the first and the second player, as winners=(FIRST, SECOND) "
    "in Python or hexenv convert --winners FIRST,SECOND"
)
BATCH = 100  # Waiting games that are kept in memory.


class Convention(NamedTuple):
    """The codes of the first and the second player, and those of a game that neither won."""

    players: tuple[Code, ...]
    nobody: tuple[Code, ...] = ()


FROM_ZERO = Convention((0, 1))
SCORE = Convention((1, -1), nobody=(0,))
FROM_ZERO_WITH_DRAWS = Convention((0, 1), nobody=(-1,))  # Only a `winner` is written so.
P1_P2 = Convention(("p1", "p2"))
AS_IN_MOVES = Convention(())  # The numbers with which each game's moves name their sides.
CONVENTIONS = (
    FROM_ZERO,
    Convention((1, 2), nobody=(0,)),
    SCORE,
    P1_P2,
    Convention(("p0", "p1")),
    Convention(("black", "white")),
    Convention(("white", "black")),
    AS_IN_MOVES,
)
MARKS: dict[Code, int] = {"x": 0, "o": 1}  # These mean the same in any convention.
CODES = frozenset(MARKS).union(*(convention.players for convention in CONVENTIONS))


class Claim(NamedTuple):
    """What a game's `winner` or `result` says.

    Attributes:
        usual: The convention that holds unless the file shows another, if the format has one.
        side: The player whose moves carry the same code.
    """

    field: str
    code: Code
    usual: Convention | None
    side: int | None = None


def claimed(field: str, value: object, usual: Convention | None) -> list[Claim]:
    """The claim that `value` makes, unless it is a blank or a draw."""
    code = code_of(value)
    if code is None:
        return []
    return [Claim(field, code, P1_P2 if code in P1_P2.players else usual)]


class Entry(NamedTuple):
    """A legal game, whose record has a winner only if the game itself settles it."""

    record: Record
    line: int
    claims: tuple[Claim, ...]
    within: str = ""  # Which game of the line, as the start of a message.


def entry(record: Record, line: int, claims: Iterable[Claim], seats: Mapping[Code, int]) -> Entry:
    """Settles the claims that name a player of this very game, and leaves the rest to the file."""
    left = []
    for claim in claims:
        seat = seats.get(claim.code)
        if seat is None:
            left.append(claim)
        elif isinstance(claim.code, int) and claim.code in CODES:
            usual = AS_IN_MOVES if claim.field == "winner" else claim.usual
            left.append(claim._replace(usual=usual, side=seat))
        else:
            declare(record, seat)
    return Entry(record, line, tuple(left))


def declare(record: Record, winner: int) -> None:
    """Gives a replayed game a winner whom the file names beyond doubt."""
    if record.winner not in (None, winner):
        check_winner(winner, record.game())
        raise ValueError(BOTH_PLAYERS)
    record.winner = winner


def given_convention(winners: Iterable[object]) -> Convention:
    """The convention of the option `winners`. Where 0, -1 or 0.5 is no player, it is nobody."""
    is_series = isinstance(winners, Iterable) and not isinstance(winners, str | bytes)
    match [code_of(winner) for winner in winners] if is_series else None:
        case [int() | str() as first, int() | str() as second] if first != second:
            return Convention((first, second), nobody=(0, -1, "0.5"))
    raise ValueError(
        "winners must be two different codes, of the first and the second player, "
        f"such as (1, -1), not {brief(winners)}"
    )


def decided(entries: Iterable[Entry], given: Convention | None) -> Iterator[Record]:
    """The records, in their order, each with its winner."""
    evidence = _Evidence(given)
    with closing(_Queue()) as waiting:
        for game in entries:
            case = evidence.add(game)
            if evidence.is_in_doubt:
                waiting.add(game.record, case)
                continue
            if waiting:
                yield from waiting.release(evidence.winners)
            game.record.winner = evidence.winners[case]
            yield game.record
        evidence.conclude()
        yield from waiting.release(evidence.winners)


class _Queue:
    """Records that wait for their winners, each with its case. All but the last few are on disk."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._batches = 0
        self._latest: list[tuple[Record, int]] = []

    def __bool__(self) -> bool:
        return bool(self._latest)

    def add(self, record: Record, case: int) -> None:
        if len(self._latest) == BATCH:
            self._file = self._file or TemporaryFile()  # noqa: SIM115
            pickle.dump(self._latest, self._file)
            self._batches, self._latest = self._batches + 1, []
        self._latest.append((record, case))

    def release(self, winners: Mapping[int, int | None]) -> Iterator[Record]:
        for record, case in self._in_order():
            record.winner = winners[case]
            yield record
        self.close()

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._batches, self._latest = None, 0, []

    def _in_order(self) -> Iterator[tuple[Record, int]]:
        if self._file:
            self._file.seek(0)
            for _ in range(self._batches):
                yield from pickle.load(self._file)
        yield from self._latest


class _Reading(NamedTuple):
    """A way to read a file: a convention for each field."""

    winner: Convention
    result: Convention


class _Case(NamedTuple):
    """The first of the games that make the same claims about the same outcome on the board."""

    game: Entry
    winners: dict[_Reading, int | None]  # By each reading that fits.


class _Evidence:
    """What the games so far show. It stays small, as there are only a few distinct cases.

    Attributes:
        winners: By the number of each case on which the readings that still fit agree.
    """

    def __init__(self, given: Convention | None) -> None:
        conventions = (given,) if given else CONVENTIONS
        self._given = given
        self._codes = CODES.union(given.players) if given else CODES
        of_winners = conventions if given else (*conventions, FROM_ZERO_WITH_DRAWS)
        self._readings = [_Reading(*pair) for pair in product(of_winners, conventions)]
        self._fitting = set(self._readings)
        self._numbers: dict[tuple[tuple[Claim, ...], int | None], int] = {}
        self._cases: list[_Case] = []
        self.winners: dict[int, int | None] = {}

    @property
    def is_in_doubt(self) -> bool:
        return len(self.winners) < len(self._cases)

    def add(self, game: Entry) -> int:
        """Weighs `game`, and gives the number of its case."""
        number = self._numbers.get((game.claims, game.record.winner))
        if number is not None:
            return number
        if game.record.winner is not None:  # A name that nothing explains cannot contradict a six.
            claims = [c for c in game.claims if isinstance(c.code, int) or c.code in self._codes]
            if len(claims) < len(game.claims):
                return self.add(game._replace(claims=tuple(claims)))
        case = _Case(game._replace(record=replace(game.record)), self._winners_of(game))
        if self._fitting.isdisjoint(case.winners):
            raise _error(game, self._contradiction(case))
        self._numbers[game.claims, game.record.winner] = len(self._cases)
        self._cases.append(case)
        self._narrow_to(case.winners)
        return len(self._cases) - 1

    def conclude(self) -> None:
        """At the end of the file, the usual meanings decide whatever is still open."""
        if not self.is_in_doubt:
            return
        games = [case.game for case in self._cases]
        if not any(claim[:2] == ("winner", 0) for game in games for claim in game.claims):
            plain = [r for r in self._fitting if r.winner is not FROM_ZERO_WITH_DRAWS]
            self._narrow_to(plain or self._fitting)  # 1 and -1 alone are the two players.
        if usual := [r for r in self._fitting if all(_is_usual(r, game) for game in games)]:
            self._narrow_to(usual)
        for number, case in enumerate(self._cases):
            if number not in self.winners:
                raise _error(case.game, self._ambiguity(case))

    def _winners_of(self, game: Entry) -> dict[_Reading, int | None]:
        winners = {}
        for reading in self._readings:
            named = {game.record.winner}
            for claim in game.claims:
                named |= _meaning(claim, getattr(reading, claim.field), game.record.winner)
            if len(players := named - {None}) < 2:
                winners[reading] = players.pop() if players else None
        return winners

    def _narrow_to(self, readings: Iterable[_Reading]) -> None:
        self._fitting.intersection_update(readings)
        for number, case in enumerate(self._cases):
            if len(winners := {case.winners[reading] for reading in self._fitting}) == 1:
                self.winners[number] = winners.pop()

    def _contradiction(self, case: _Case) -> str:
        said = _said(case.game)
        if self._given:
            return f"{said} does not fit winners={brief(self._given.players)} (--winners)"
        if not case.winners:
            return f"{said} fits no known way to name the players: correct the file, or {OPTION}"
        fitting = set(case.winners)
        for earlier in self._cases:
            fitting.intersection_update(earlier.winners)
            if not fitting:
                break
        return (
            f"{said} contradicts line {earlier.game.line}, {earlier.game.within}"
            f"{_said(earlier.game)}: correct the file, or {OPTION}"
        )

    def _ambiguity(self, case: _Case) -> str:
        winners = {case.winners[reading] for reading in self._fitting}
        names = sorted("nobody" if winner is None else f"Player {winner}" for winner in winners)
        return (
            f"{_said(case.game)} is ambiguous: it may mean that {' or '.join(names)} won, "
            f"and no other game in the file tells which; {OPTION}"
        )


def _meaning(claim: Claim, convention: Convention, known: int | None) -> set[int | None]:
    """Who won by this claim. One that does not fit counts for both, so that it never agrees."""
    if claim.code in convention.players:
        return {convention.players.index(claim.code)}
    if convention is AS_IN_MOVES and claim.side is not None:
        return {claim.side}
    if claim.code in MARKS:
        return {MARKS[claim.code]}
    if claim.code in convention.nobody and (known is None or claim.field == "result"):
        return {None}  # hexbot's result of 0 leaves it to the board.
    return {0, 1}


def _is_usual(reading: _Reading, game: Entry) -> bool:
    """Where the format has no usual convention, it is unusual to call a won game a draw."""
    known = game.record.winner
    for claim in game.claims:
        meaning = _meaning(claim, getattr(reading, claim.field), known)
        if claim.usual is not None and meaning != _meaning(claim, claim.usual, known):
            return False
        if claim.usual is None and known is not None and meaning != {known}:
            return False
    return True


def _said(game: Entry) -> str:
    said = " with ".join(f"the {claim.field} {brief(claim.code)}" for claim in game.claims)
    if game.record.winner is None:
        return said
    how = "is named too" if game.record.game().winner is None else "has six in a row"
    return f"{said} (where Player {game.record.winner} {how})"


def _error(game: Entry, cause: str) -> LineError:
    return LineError(game.line, game.within + cause)
