"""Vectors of zeros and ones, 64 to a word, along the last axis."""

import numpy as np
from numpy.typing import NDArray

from readerstudy.stats.cases import Bools, Floats, Ints

Bits = NDArray[np.uint64]
WORD = 64


def scattered(vector: Ints, ones: Bools, count: int) -> Bits:
    """`count` vectors of zeros, with each of `ones` put at its own place in its `vector`."""
    word, bit = np.divmod(np.arange(ones.shape[-1]), WORD)
    bits = np.zeros((count, word[-1] + 1), np.uint64)
    values = np.broadcast_to(ones * (np.uint64(1) << bit.astype(np.uint64)), vector.shape)
    np.add.at(bits.ravel(), (vector * bits.shape[1] + word).ravel(), values.ravel())
    return bits


def products(bits: Bits) -> Floats:
    """The scalar product of each two rows. A row holds fewer than 2**32 bits."""
    found = np.empty((len(bits), len(bits)))
    for row, own in enumerate(bits):
        ones = np.bitwise_count(own & bits[row:]).sum(axis=1, dtype=np.uint32)
        found[row, row:] = found[row:, row] = ones
    return found


def added(bits: Bits) -> tuple[Bits, Floats]:
    """A few vectors, and their place values, that add up to the sum along the first axis.

    As in a carry-save adder, three vectors become one of the same place and one of the next.
    """
    digits, places, place = [], [], 1.0
    while len(bits):
        carries = [bits[:0]]
        while third := len(bits) // 3:
            a, b, c = bits[:third], bits[third : 2 * third], bits[2 * third : 3 * third]
            either = a ^ b
            carries.append((a & b) | (either & c))
            bits = np.concatenate([either ^ c, bits[3 * third :]])
        digits.append(bits)
        places += [place] * len(bits)
        bits, place = np.concatenate(carries), 2 * place
    return np.concatenate(digits), np.array(places)
