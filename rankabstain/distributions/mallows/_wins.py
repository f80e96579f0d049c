"""Count how often each label precedes each other one, in many sets of the same training rows.

A row that is read for many sets is best unpacked once. So its (m, m) pairs are kept as bits, from
which vector instructions add its weight to several pairs at a time.
"""

import math

import numpy as np

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._runtime.kernels import bare_kernel, unsigned
from rankabstain._types import Array

# The bits in a word. Up to this many labels, a row's bits take no more room than its ranks.
_WORD = 64


class WinCounter:
    """Counts as `Targets.wins` does, to the last bit, but faster for rankings of few labels."""

    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        # Bit i · m + j of a row says that i precedes j.
        self._bits: Array | None = None
        if targets.ranked and targets.m <= _WORD:
            self._bits = np.zeros((len(targets), math.ceil(targets.m**2 / _WORD)), np.uint64)
            _set_bits(*targets.chains, targets.m, self._bits)

    def wins(self, votes: Votes, added: Array) -> Array:
        """(sets, m, m): the weight of the rows of each set in which i precedes j.

        Every set gets the (m, m) wins `added` too.
        """
        if self._bits is None:
            wins = self._targets.wins(votes)
            wins += added
            return wins
        m = self._targets.m
        wins = np.empty((votes.n_sets, m * m))
        sums = np.empty(self._bits.shape[1] * _WORD)
        _add_bits(self._bits, *votes, added.ravel(), sums, wins)
        return wins.reshape(-1, m, m)


@bare_kernel
def _set_bits(
    first: Array, start: Array, items: Array, group_end: Array, m: int, bits: Array
) -> None:
    """Fill the (n, words) `bits`, which must be 0, from the arrays of `Chains`."""
    word_size = unsigned(_WORD)
    one = unsigned(1)
    for row in range(len(bits)):
        for chain in range(first[row], first[row + 1]):
            # Go from the worst label to the best. These two are sets of labels, as bits.
            passed = unsigned(0)
            beaten = unsigned(0)
            for place in range(start[chain + 1] - start[chain], 0, -1):
                item = unsigned(start[chain] + place - 1)
                if group_end[item] == place:
                    beaten = passed
                passed |= one << items[item]
                # The label's m bits may reach into the next word.
                first_bit = items[item] * unsigned(m)
                word = first_bit // word_size
                shift = first_bit % word_size
                bits[row, word] |= beaten << shift
                if shift + unsigned(m) > word_size:
                    bits[row, word + one] |= beaten >> (word_size - shift)


@bare_kernel
def _add_bits(
    bits: Array, start: Array, rows: Array, weights: Array, added: Array, sums: Array, wins: Array
) -> None:
    """Fill `wins` (sets, m²) from the arrays of `Votes`, and from `added` (m²,).

    `sums` is room to work in, with a number for each of a row's bits.
    """
    n_words = bits.shape[1]
    for q in range(len(wins)):
        for pair in range(len(sums)):
            sums[pair] = 0.0
        for vote in range(unsigned(start[q]), unsigned(start[q + 1])):
            row = unsigned(rows[vote])
            weight = weights[vote]
            for word in range(n_words):
                pairs = bits[row, word]
                if not pairs:
                    continue
                for bit in range(_WORD):
                    gain = 0.0
                    if pairs & (unsigned(1) << unsigned(bit)):
                        gain = weight
                    sums[unsigned(word * _WORD + bit)] += gain
        for pair in range(wins.shape[1]):
            wins[q, pair] = sums[pair] + added[pair]
