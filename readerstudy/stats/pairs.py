"""Sums of products of Mann-Whitney kernels, on which both unbiased methods rest.

The kernel of a (diseased, healthy) pair of cases is 1 if a reader ordered them rightly, 1/2 for a
tie and otherwise 0. These sums hold for unweighted, independent cases only.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from readerstudy.stats import bitsets
from readerstudy.stats.bitsets import Bits
from readerstudy.stats.cases import Floats
from readerstudy.stats.roc import Roc, wins_within

#: Signs that leave, of all terms, those that share neither case (inclusion and exclusion).
SHARING_NO_CASE = np.array([1.0, -1.0, -1.0, 1.0])

_BLOCK_WORDS = 2**16
#: Multiplying out costs n1 n0, and sorting about this times n: beyond it, time grows as n log n.
_SORTING = 40_000
#: With fewer rows, adding up the readers costs more than it saves.
_WORTH_POOLING = 16


@dataclass(frozen=True)
class PairSums:
    """For each two rows, sums of kernel products and how many terms each sum has.

    The first axis says what a term's two kernels must share: both cases, the diseased case, the
    healthy case, or nothing.
    """

    sums: Floats
    terms: Floats


def pair_sums(roc: Roc, pooled: int | None = None) -> PairSums:
    """Give `pooled`, the number of modalities, if only sums over their readers will be used.

    For each two modalities, the sum over the same reader and that over different readers are then
    right, but not each entry of them. That takes time in proportion to the rows, not their square.
    """
    cancers, others = np.flatnonzero(roc.cases.truth), np.flatnonzero(~roc.cases.truth)
    diseased, healthy = roc.diseased.take(cancers, axis=1), roc.healthy.take(others, axis=1)
    small = len(cancers) * len(others) <= _SORTING * len(roc.cases.truth)

    def products(same_pair: Floats, by_diseased: Floats, by_healthy: Floats) -> Floats:
        totals = by_diseased.sum(axis=1)
        shared = [by_diseased @ by_diseased.T, by_healthy @ by_healthy.T]
        return np.array([same_pair, *shared, totals[:, None] * totals])

    return PairSums(
        sums=products(
            multiplied_out(roc, pooled) if small else by_sorting(roc),
            roc.wins.take(cancers, axis=1),
            roc.wins.take(others, axis=1),
        ),
        terms=products(
            (diseased @ diseased.T) * (healthy @ healthy.T),
            diseased * roc.total_healthy,
            healthy * roc.total_diseased,
        ),
    )


def multiplied_out(roc: Roc, pooled: int | None = None) -> Floats:
    """The sum over case pairs of each two rows' kernel product."""
    rows = len(roc.rank)
    if pooled is None or rows < _WORTH_POOLING:
        return sum(map(_mean_products, _kernels(roc)), np.zeros((rows, rows)))
    readers = rows // pooled
    same, every = np.zeros((2, pooled, pooled))
    for bits in _kernels(roc):
        halves = len(bits)
        same += _mean_products(bits.reshape(halves, pooled, -1))
        by_reader = bits.reshape(halves, pooled, readers, -1).swapaxes(1, 2)
        digits, places = bitsets.added(by_reader.reshape(halves * readers, pooled, -1))
        every += _weighted_products(digits, places / halves)
    own = np.eye(readers)
    others = (1 - own) / max(readers * (readers - 1), 1)
    return np.kron(same, own / readers) + np.kron(every - same, others)


def _kernels(roc: Roc) -> Iterator[Bits]:
    """Each row's kernels as the mean of one or two bits, a block of healthy cases at a time.

    The first bit is set unless the pair is wrongly ordered. The second, if any row has ties, is
    set for a rightly ordered pair only.
    """
    truth, rows = roc.cases.truth, len(roc.rank)
    level, shared = roc.levels()
    span = int(level.max()) + 2
    # Each row has a table with a line for each level, and its line 0 is empty, for a missing read.
    first = span * np.arange(rows)[:, None]
    lines = (level * roc.read + first).compress(truth, axis=1)
    entry, tied, read = (one.compress(~truth, axis=1) for one in (level + first, shared, roc.read))
    entries = np.array([entry, entry + tied] if (tied & read).any() else [entry])
    entries[1:] += rows * span
    step = bitsets.WORD * max(1, _BLOCK_WORDS // (rows * max(span, lines.shape[1])))
    for start in range(0, entry.shape[1], step):
        block = slice(start, start + step)
        tables = bitsets.scattered(entries[..., block], read[:, block], len(entries) * rows * span)
        by_row = tables.reshape(len(entries) * rows, span, -1)
        # A cancer also beats all that one of a lower level does.
        np.bitwise_or.accumulate(by_row, axis=1, out=by_row)
        bits = tables.reshape(len(entries), rows * span, -1).take(lines, axis=1)
        yield bits.reshape(len(entries), rows, -1)


def _mean_products(bits: Bits) -> Floats:
    return _weighted_products(bits, np.full(len(bits), 1 / len(bits)))


def _weighted_products(bits: Bits, weights: Floats) -> Floats:
    """The scalar products of rows that are each a weighted sum along the first axis."""
    parts, rows, words = bits.shape
    each = bitsets.products(bits.reshape(parts * rows, words)).reshape(parts, rows, parts, rows)
    return np.asarray(np.einsum("i,iajb,j->ab", weights, each, weights))


def by_sorting(roc: Roc) -> Floats:
    """The same sums without visiting any pair.

    One row orders a pair at the highest bit where its two ranks differ. So, bit by bit, the other
    row's wins are counted within the groups of cases that agree on all higher bits.
    """
    rows = len(roc.rank)
    total = np.zeros((rows, rows))
    for a, b in combinations_with_replacement(range(rows), 2):
        first, second = roc.rank[a], roc.rank[b]
        diseased, healthy = roc.diseased[a] * roc.read[b], roc.healthy[a] * roc.read[b]
        wins = wins_within(first, second, diseased, healthy).sum() / 2
        for bit in range(int(first.max()).bit_length()):
            lower = (first >> bit) & 1
            group = first >> (bit + 1)
            wins += wins_within(group, second, diseased * (1 - lower), healthy * lower).sum()
        total[a, b] = total[b, a] = wins
    return total
