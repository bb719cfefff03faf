"""The two lowest values in each lane, and lists of the lanes that pass a test.

Non-negative floats sort like their bits, and a CPU takes more integer minima than float ones in a cycle. So a
value becomes a *key*: its bits, with its position in place of the last eight. Lower bounds that are negative
by rounding sort wrongly only among themselves, and two of those count as a near-tie.
"""

import numpy as np
from numpy import float32, int32

from kentroid.kernels.data.dense import load_run
from kentroid.kernels.data.scaling import ZERO
from kentroid.kernels.jit import inline
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vec,
    bits_of_floats,
    count_bits,
    floats_of_bits,
    maximum,
    minimum,
    splat,
    store,
    where,
)

KEY_POSITIONS = 256  # that eight bits can tell apart; longer lists go in rounds
_CUT = float32(1 + 2.0**-14)  # dropping 8 of 23 bits lowers a float by less than 2^-15 of it
_LAST = int32(np.iinfo(int32).max)

ALL_LANES = (1 << WIDTH) - 1
_SET_BITS = np.array([sorted(range(8), key=lambda bit: ~byte >> bit & 1) for byte in range(256)], np.uint32)
"""For each byte, the positions of its set bits first."""


@inline
def no_keys() -> Vec:
    return splat(_LAST)


@inline
def update_top_two(lower_bounds: Vec, position: int, best: Vec, second: Vec) -> tuple[Vec, Vec]:
    key = bits_of_floats(lower_bounds) & -KEY_POSITIONS | position & KEY_POSITIONS - 1
    return minimum(best, key), minimum(maximum(best, key), second)


@inline
def positions_after(first: int, before: Vec, best: Vec, positions: Vec) -> Vec:
    """Where the best keys came from, after the round that began at position `first`."""
    return where(best != before, best & KEY_POSITIONS - 1 | first, positions)


@inline
def key_lower(key: Vec) -> Vec:
    """At most the value that the key was made from."""
    return maximum(floats_of_bits(minimum(key & -KEY_POSITIONS, 0x7F800000)), ZERO)


@inline
def key_upper(key: Vec) -> Vec:
    """At least the value that the key was made from."""
    return key_lower(key) * _CUT


@inline
def list_lanes(masks: np.ndarray, size: int, out: np.ndarray) -> int:
    """List the set bits below `size` of `masks`, which hold `WIDTH` each. Returns how many there are.

    Doing this in the loop that makes the masks is slower: loads wait for the place of the last store.
    """
    count = 0
    for first in range(0, size, WIDTH):
        count = append_lanes(masks[np.uint64(first) // np.uint64(WIDTH)], first, out, count)
    while count and out[count - 1] >= size:
        count -= 1
    return count


@inline
def append_lanes(mask: int, first: int, out: np.ndarray, count: int) -> int:
    """Append `first + lane` for each set bit, without a branch. Writes up to `WIDTH` past the end."""
    for lane in range(0, WIDTH, 8):
        byte = np.int64(mask) >> lane & 255
        store(out, count, load_run(_SET_BITS, 8 * byte) + (first + lane))
        count += count_bits(byte)
    return count
