"""The network's local layers. `agents.nets.lines2` says the same in PyTorch.

An active cell has a *feature*, from its three patterns. A segment has a *state*, from its own
pattern and its cells' features. A cell's *sum* is of its own feature, its neighbours' and its
segments' states, each through a matrix, and its *outcome* is the activation of that.

Only what the accumulator's changes reach is worked out anew, and the differences go into the sums.
"""

import numpy as np
import numpy.typing as npt

from agents.hexline.vectors import CHANNELS
from agents.hexline2.accumulator import (
    BLOCKS,
    ENTRIES,
    KINDS,
    NEIGHBOUR_LINKS,
    NO_ENTRY,
    SUPPORT,
    is_active,
)
from agents.hexline2.lines import CLOSE, IS_TAKEN, partners_in, pattern_in
from agents.hexline2.model import LOCAL_BITS, MOST_ACTIVATION, WEIGHT_BITS
from agents.hexline2.vectors import (
    BLOCK,
    FOLDED,
    SCORES,
    Vector,
    add,
    bit_and,
    fold,
    load,
    load_wide,
    maximum,
    minimum,
    multiply,
    narrow,
    product,
    shift_right,
    spread,
    spread_wide,
    store,
    subtract,
    widen,
)
from hexenv.engine.bits import lowest_bit
from hexenv.engine.cells import AXES
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import CACHE_LINE
from hexenv.engine.patterns import LINE_LENGTH, MIDDLE
from hexenv.engine.state import Record

Layers = npt.NDArray[np.void]

_CEILING = int(MOST_ACTIVATION) << LOCAL_BITS
_INACTIVE_BIAS = -(1 << 14)  # what an inactive cell sends to itself, so that its outcome is 0
_BATCH = 64  # segments that go through each step together, which keeps the processor busy
_CLOSE_PLACES = np.flatnonzero((CLOSE ^ MIDDLE) >> np.arange(LINE_LENGTH) & 1)
_FIELDS = [
    # Over the board: the cells' outcomes, and the squares of the segments' states.
    ("outcome_sum", np.int32, CHANNELS),
    ("state_squares", np.int32, CHANNELS),
    # By entry.
    ("sums", np.int16, (ENTRIES, CHANNELS)),
    ("features", np.int16, (ENTRIES, CHANNELS)),
    ("to_itself", np.int16, (ENTRIES, CHANNELS)),
    ("to_neighbours", np.int16, (ENTRIES, CHANNELS)),
    # By entry and axis.
    ("states", np.int16, (ENTRIES, AXES, CHANNELS)),
    ("messages", np.int16, (ENTRIES, AXES, CHANNELS)),
    # By block of entries.
    ("block_sums", np.int16, (BLOCKS, CHANNELS)),
    ("block_peaks", np.int16, (BLOCKS, CHANNELS)),
    ("scores", np.int16, (BLOCKS, BLOCK // FOLDED, FOLDED * SCORES)),
    ("logits", np.int32, (BLOCKS, BLOCK)),
    ("batch", np.int16, (_BATCH, CHANNELS)),
    # The accumulator's, at the last update.
    ("entries", np.int64),
    ("restarts", np.int64),
    # The cells and the segments to work out anew. Both are numbered as changes are.
    ("cells", np.uint32, ENTRIES),
    ("segments", np.uint32, ENTRIES * AXES),
    ("is_listed", np.int8, ENTRIES * KINDS),
    ("reached", np.int16, ENTRIES * KINDS),  # the partners whose sums have a segment's message
    ("active", np.uint16, BLOCKS),  # a bit for each entry
    ("is_stale", np.int8, BLOCKS),
]
LAYERS = np.dtype([*_FIELDS, ("padding", np.int8, -np.dtype(_FIELDS).itemsize % CACHE_LINE)])


@inline
def update(accumulator: Record, layers: Record, model: Record) -> None:
    """Take in the changes of one `follow`."""
    if layers.restarts != accumulator.restarts or layers.entries < accumulator.entries:
        _add_entries(accumulator, layers)
    cells, segments = _list_changes(accumulator, layers)
    _renew_features(accumulator, layers, model, cells)
    _send_features(accumulator, layers, model, cells)
    segments = _list_partners(accumulator, layers, cells, segments)
    for start in range(0, segments, _BATCH):
        count = min(segments - start, _BATCH)
        _gather_features(accumulator, layers, start, count)
        _renew_states(accumulator, layers, model, start, count)
        _send_messages(accumulator, layers, start, count)
    _pool_blocks(layers)


@inline
def block_count(layers: Record) -> int:
    return -(-layers.entries // BLOCK)


@inline
def rounded(sums: Vector) -> Vector:
    """Sums of products, in the scale of their inputs."""
    return narrow(shift_right(add(sums, 1 << WEIGHT_BITS - 1), WEIGHT_BITS))


@inline
def clipped_relu(vector: Vector, ceiling: int) -> Vector:
    return minimum(maximum(vector, 0), ceiling)


@inline
def _only_if(condition: int, vector: Vector) -> Vector:
    return bit_and(vector, -np.int64(condition))


@inline
def _add_to_sum(layers: Record, entry: int, change: Vector) -> None:
    store(layers.sums[entry], add(load(layers.sums[entry]), change))
    layers.is_stale[entry // BLOCK] = True


@helper
def _add_entries(accumulator: Record, layers: Record) -> None:
    if layers.restarts != accumulator.restarts:
        layers.entries, layers.restarts = 0, accumulator.restarts
        store(layers.outcome_sum, spread_wide(0))
        store(layers.state_squares, spread_wide(0))
    for entry in range(layers.entries, accumulator.entries):
        _clear_entry(layers, entry)
    for entry in range(max(layers.entries, NO_ENTRY + 1), accumulator.entries):
        for index in range(len(NEIGHBOUR_LINKS)):
            neighbour = accumulator.links[entry, NEIGHBOUR_LINKS[index]]
            _add_to_sum(layers, entry, load(layers.to_neighbours[neighbour]))
    layers.entries = accumulator.entries


@inline
def _clear_entry(layers: Record, entry: int) -> None:
    if entry % BLOCK == 0:
        layers.active[entry // BLOCK] = 0
        store(layers.block_sums[entry // BLOCK], spread(0))
        for other in range(entry, entry + BLOCK):
            store(layers.sums[other], spread(_INACTIVE_BIAS))
    store(layers.features[entry], spread(0))
    store(layers.to_itself[entry], spread(_INACTIVE_BIAS))
    store(layers.to_neighbours[entry], spread(0))
    for change in range(entry * KINDS, (entry + 1) * KINDS):
        layers.reached[change], layers.is_listed[change] = 0, entry == NO_ENTRY
    layers.is_stale[entry // BLOCK] = True


@inline
def _list(layers: Record, items: np.ndarray, count: int, item: int, is_wanted: bool) -> int:
    """Put a wanted item on its list, once. Gives the new length. It has no branch to mispredict."""
    items[count], is_new = item, is_wanted & (layers.is_listed[item] == 0)
    layers.is_listed[item] |= is_new
    return count + is_new


@helper
def _list_changes(accumulator: Record, layers: Record) -> tuple[int, int]:
    cells = segments = 0
    for index in range(accumulator.changes):
        change = accumulator.changed[index]
        entry, was_active = change // KINDS, layers.active[change // KINDS // BLOCK]
        has_feature = is_active(accumulator, entry) | (was_active >> entry % BLOCK & 1 != 0)
        cells = _list(layers, layers.cells, cells, entry * KINDS + SUPPORT, has_feature)
        has_state = _segment_of(accumulator, change) | layers.reached[change] != 0
        segments = _list(layers, layers.segments, segments, change, has_state)
    return cells, segments


@inline
def _segment_of(accumulator: Record, segment: int) -> int:
    """Its cells, as bits. There are none unless it is that of a stone."""
    entry = segment // KINDS
    return partners_in(accumulator.lines[entry, segment % KINDS]) * accumulator.held[entry]


@helper
def _renew_features(accumulator: Record, layers: Record, model: Record, cells: int) -> None:
    for index in range(cells):
        entry, rows = layers.cells[index] // KINDS, spread(0)
        layers.is_listed[layers.cells[index]] = False
        for axis in range(AXES):
            rows = add(rows, load(model.table[pattern_in(accumulator.lines[entry, axis])]))
        has_feature, bit = is_active(accumulator, entry), 1 << entry % BLOCK
        store(layers.features[entry], _only_if(has_feature, clipped_relu(rows, _CEILING)))
        layers.active[entry // BLOCK] = layers.active[entry // BLOCK] & ~bit | bit * has_feature


@helper
def _send_features(accumulator: Record, layers: Record, model: Record, cells: int) -> None:
    for index in range(cells):
        entry = layers.cells[index] // KINDS
        bias = _INACTIVE_BIAS * (~layers.active[entry // BLOCK] >> entry % BLOCK & 1)
        own = add(rounded(product(layers.features[entry], model.cell)), bias)
        shared = rounded(product(layers.features[entry], model.neighbours))
        _add_to_sum(layers, entry, _exchange(layers.to_itself[entry], own))
        change = _exchange(layers.to_neighbours[entry], shared)
        for link in range(len(NEIGHBOUR_LINKS)):
            _add_to_sum(layers, accumulator.links[entry, NEIGHBOUR_LINKS[link]], change)


@inline
def _exchange(row: np.ndarray, vector: Vector) -> Vector:
    """Store a vector, and give how it differs from what was there."""
    change = subtract(vector, load(row))
    store(row, vector)
    return change


@helper
def _list_partners(accumulator: Record, layers: Record, cells: int, segments: int) -> int:
    """Add the segments that hold the listed cells. Gives the new count."""
    for index in range(cells):
        entry, links = layers.cells[index] // KINDS, 0
        for axis in range(AXES):
            links |= partners_in(accumulator.lines[entry, axis]) << axis * LINE_LENGTH
        links *= accumulator.lines[entry, 0] & IS_TAKEN == 0
        while links:
            link = lowest_bit(links)
            segment = accumulator.links[entry, link] * KINDS + link // LINE_LENGTH
            segments = _list(layers, layers.segments, segments, segment, True)
            links &= links - 1
    return segments


@inline
def _partner(accumulator: Record, segment: int, place: int) -> int:
    return accumulator.links[segment // KINDS, segment % KINDS * LINE_LENGTH + place]


@helper
def _gather_features(accumulator: Record, layers: Record, start: int, count: int) -> None:
    for row in range(count):
        segment, features = layers.segments[start + row], spread(0)
        layers.is_listed[segment], places = False, _segment_of(accumulator, segment)
        for step in range(len(_CLOSE_PLACES)):  # Most partners are here, and this has no branch.
            place = _CLOSE_PLACES[step]
            partner = _partner(accumulator, segment, place) * (places >> place & 1)
            features = add(features, load(layers.features[partner]))
        places &= ~CLOSE
        while places:
            partner = _partner(accumulator, segment, lowest_bit(places))
            features, places = add(features, load(layers.features[partner])), places & places - 1
        store(layers.batch[row], features)


@helper
def _renew_states(
    accumulator: Record, layers: Record, model: Record, start: int, count: int
) -> None:
    """Leaves the segments' new messages in the batch."""
    squares = load_wide(layers.state_squares)
    for row in range(count):
        segment = layers.segments[start + row]
        entry, axis = segment // KINDS, segment % KINDS
        sums = rounded(product(layers.batch[row], model.segment))
        sums = add(sums, load(model.table[pattern_in(accumulator.lines[entry, axis])]))
        state = _only_if(_segment_of(accumulator, segment) != 0, clipped_relu(sums, _CEILING))
        old = _only_if(layers.reached[segment] != 0, load(layers.states[entry, axis]))
        squares = add(squares, subtract(_squared(state), _squared(old)))
        store(layers.states[entry, axis], state)
    store(layers.state_squares, squares)
    for row in range(count):
        segment = layers.segments[start + row]
        state = layers.states[segment // KINDS, segment % KINDS]
        store(layers.batch[row], rounded(product(state, model.message)))


@inline
def _squared(vector: Vector) -> Vector:
    """With half as many bits after the point again as the local layers have."""
    return shift_right(multiply(widen(vector), widen(vector)), LOCAL_BITS // 2)


@helper
def _send_messages(accumulator: Record, layers: Record, start: int, count: int) -> None:
    for row in range(count):
        segment, new = layers.segments[start + row], load(layers.batch[row])
        message = layers.messages[segment // KINDS, segment % KINDS]
        old, before, after = (
            load(message),
            layers.reached[segment],
            _segment_of(accumulator, segment),
        )
        store(message, new)
        layers.reached[segment], places = after, before | after
        while places:
            place = lowest_bit(places)
            change = subtract(_only_if(after >> place & 1, new), _only_if(before >> place & 1, old))
            _add_to_sum(layers, _partner(accumulator, segment, place), change)
            places &= places - 1


@helper
def _pool_blocks(layers: Record) -> None:
    total, count = load_wide(layers.outcome_sum), 0
    store(layers.sums[NO_ENTRY], spread(_INACTIVE_BIAS))
    for block in range(block_count(layers)):
        layers.cells[count] = block
        count, layers.is_stale[block] = count + layers.is_stale[block], False
    for index in range(count):
        block, sums, peaks = layers.cells[index], spread(0), spread(0)
        for part in range(BLOCK // FOLDED):
            at = block * BLOCK + part * FOLDED
            a, b = _outcome(layers, at), _outcome(layers, at + 1)
            c, d = _outcome(layers, at + 2), _outcome(layers, at + 3)
            sums = add(sums, add(add(a, b), add(c, d)))
            peaks = maximum(peaks, maximum(maximum(a, b), maximum(c, d)))
            store(layers.scores[block, part], fold(a, b, c, d))
        total = add(total, subtract(widen(sums), widen(load(layers.block_sums[block]))))
        store(layers.block_sums[block], sums)
        store(layers.block_peaks[block], peaks)
    store(layers.outcome_sum, total)


@inline
def _outcome(layers: Record, entry: int) -> Vector:
    return clipped_relu(load(layers.sums[entry]), _CEILING)
