"""The ranking that agrees best with pairwise margins."""

from typing import NamedTuple

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, inner_kernel
from rankabstain._types import Array

EXACT_SIZE = 16


class Kemeny(NamedTuple):
    """The solutions of n tournaments.

    Attributes
    ----------
    order : (n, m) labels, best first.
    ranks : (n, m) from 1. Neighbours without a margin between them are tied.
    firm : boolean (n, m, m)
        Pairs that every equally good order keeps. Those that follow by transitivity may be left
        out.
    """

    order: Array
    ranks: Array
    firm: Array


def kemeny(wins: Array) -> Kemeny:
    """Solve each of the (n, m, m) weighted tournaments.

    Exact where the strongly connected components of the majority graph have at most `EXACT_SIZE`
    labels. In larger ones the order is a local optimum, and only the orders that free moves of
    single labels reach count as its rivals.
    """
    margins = wins - wins.swapaxes(1, 2)
    order = np.argsort(-margins.sum(axis=2), axis=1, kind="stable")
    found = Kemeny(order, np.empty(order.shape), np.empty(wins.shape, bool))
    # Sums of the same weights in another order must not pass for a margin.
    (n, m), tiny = order.shape, 1e-12 * wins.max(axis=(1, 2))
    given, whole = (margins, m * tiny, order), np.zeros((n, 3), np.int64)
    whole[:, 0], whole[:, 2] = np.arange(n), m
    _improve(*given, whole)
    parts, spare = np.empty((n * (m // 3), 3), np.int64), np.empty(m, np.int64)
    count = _line_up(margins, tiny, order, found.firm, parts, np.empty((m, m), bool), spare)
    parts = parts[:count]
    sizes = parts[:, 2] - parts[:, 1]
    if len(small := parts[sizes <= EXACT_SIZE]):
        most = min(m, EXACT_SIZE)
        slot, links = np.empty(1 << most, np.int32), np.empty((1 << most, 4), np.int32)
        sums, local = np.empty((1 << most, 1 + 2 * most)), np.empty((2, most, most))
        _search(*given, small, found.firm, slot, links, sums, local, spare)
    if len(large := parts[sizes > EXACT_SIZE]):
        _improve(*given, large)
        _mark_firm(*given, large, found.firm, spare)
    _rank(margins, tiny, order, found.ranks)
    return found


# A row (k, low, high) of `parts` stands for the labels ``orders[k, low:high]`` of tournament k.


@inner_kernel
def _move(order: Array, source: int, target: int) -> None:
    label = order[source]
    step = 1 if target > source else -1
    for t in range(source, target, step):
        order[t] = order[t + step]
    order[target] = label


@bare_kernel
def _improve(margins: Array, tolerances: Array, orders: Array, parts: Array) -> None:
    """Move single labels within each part for as long as that raises the agreement."""
    for p in range(len(parts)):
        k = parts[p, 0]
        M, order, tolerance = margins[k], orders[k, parts[p, 1] : parts[p, 2]], tolerances[k]
        m = len(order)
        moved = True
        while moved:
            moved = False
            for s in range(m):
                label, target, best, gain = order[s], s, tolerance, 0.0
                for t in range(s - 1, -1, -1):
                    gain += M[label, order[t]]
                    if gain > best:
                        target, best = t, gain
                gain = 0.0
                for t in range(s + 1, m):
                    gain -= M[label, order[t]]
                    if gain > best:
                        target, best = t, gain
                if target != s:
                    _move(order, s, target)
                    moved = True


@bare_kernel
def _line_up(
    margins: Array,
    tolerances: Array,
    orders: Array,
    firm: Array,
    parts: Array,
    reach: Array,
    depth: Array,
) -> int:
    """Sort each order by the components of its majority graph, and put that graph into `firm`.

    The components that hold a cycle go into `parts`, and their number is returned.
    """
    (n, m), count = orders.shape, 0
    for k in range(n):
        M, order, tolerance, cyclic = margins[k], orders[k], tolerances[k], False
        for a in range(m):
            for b in range(m):
                firm[k, a, b] = M[a, b] > tolerance
                reach[a, b] = firm[k, a, b] | (a == b)
            for b in range(a):
                cyclic |= M[order[a], order[b]] > tolerance
        if cyclic:
            # Sorting by the number of ancestors, then by first member, lines the components up.
            for via in range(m):
                for i in range(m):
                    if reach[i, via] and i != via:
                        for j in range(m):
                            reach[i, j] |= reach[via, j]
            for j in range(m):
                above, leader = 0, 0
                for i in range(m):
                    above += reach[i, j] & ~reach[j, i]
                    leader = i if reach[i, j] & reach[j, i] else leader
                depth[j] = above * m + leader
            for s in range(1, m):
                t = s
                while t and depth[order[t - 1]] > depth[order[s]]:
                    t -= 1
                _move(order, s, t)
            low = 0
            for high in range(1, m + 1):
                if high == m or depth[order[high]] != depth[order[low]]:
                    if high - low >= 3:
                        parts[count, 0], parts[count, 1], parts[count, 2] = k, low, high
                        count += 1
                    low = high
    return count


@bare_kernel
def _search(
    margins: Array,
    tolerances: Array,
    orders: Array,
    parts: Array,
    firm: Array,
    slot: Array,
    links: Array,
    sums: Array,
    local: Array,
    before: Array,
) -> None:
    """Replace each part by the best order of its labels, if there is a better one, and fill `firm`.

    Dynamic programming over the sets of labels that can fill the first positions. A set is
    dropped if it already costs more than the part as it is, or if moving its last label to either
    end would help, so that few of the 2^size sets are ever reached.
    """
    for p in range(len(parts)):
        k = parts[p, 0]
        M, order, tolerance = margins[k], orders[k, parts[p, 1] : parts[p, 2]], tolerances[k]
        size = len(order)
        net, loss = (
            1,
            1 + size,
        )  # Columns of `sums`, after the cost: margins against the labels left.
        bound = tolerance
        sums[0, 0] = 0.0
        for a in range(size):
            sums[0, net + a] = sums[0, loss + a] = 0.0
            for b in range(size):
                margin = M[order[a], order[b]]
                against = -margin if margin < 0 else 0.0
                local[0, b, a], local[1, b, a] = margin, against
                sums[0, net + a] += margin
                sums[0, loss + a] += against
                bound += against * (a < b)
                firm[k, order[a], order[b]] = a != b
        # Columns of `links`: the set, the state before it, the label added, "leads to an optimum".
        links[0, 0] = 0
        count, state = 1, 0
        while state < count:
            placed = links[state, 0]
            for a in range(size):
                cost = sums[state, 0] + sums[state, loss + a]
                ahead, least = sums[state, net + a], sums[0, net + a] * (sums[0, net + a] > 0)
                if (placed >> a & 1) | (cost > bound) | (ahead < least - tolerance):
                    continue
                if state and local[0, links[state, 2], a] > tolerance:
                    continue
                grown = placed | 1 << a
                new = slot[grown]
                # `slot` is never cleared: an entry counts only if its state points back to it.
                if not (0 < new < count and links[new, 0] == grown):
                    new = slot[grown] = count
                    count += 1
                    links[new, 0], links[new, 3] = grown, 0
                    for b in range(size):
                        sums[new, net + b] = sums[state, net + b] - local[0, a, b]
                        sums[new, loss + b] = sums[state, loss + b] - local[1, a, b]
                elif cost >= sums[new, 0]:
                    continue
                sums[new, 0], links[new, 1], links[new, 2] = cost, state, a
            state += 1
        # Walk back along every step that lies on a cheapest path. The label that such a step places
        # comes before all that are left, so none of those is firmly ahead of it.
        links[count - 1, 3] = 1
        for state in range(count - 1, 0, -1):
            placed = links[state, 0]
            for a in range(size if links[state, 3] else 0):
                earlier = slot[placed ^ 1 << a] if placed != 1 << a else 0
                known = 0 <= earlier < state and links[earlier, 0] == placed ^ 1 << a
                if (
                    known
                    and sums[earlier, 0] + sums[earlier, loss + a] <= sums[state, 0] + tolerance
                ):
                    links[earlier, 3] = 1
                    for b in range(size):
                        firm[k, order[b], order[a]] &= placed >> b & 1 == 1
        state = count - 1
        if links[state, 0] == (1 << size) - 1 and sums[state, 0] < bound - 2 * tolerance:
            for a in range(size):
                before[a] = order[a]
            for t in range(size - 1, -1, -1):
                order[t] = before[links[state, 2]]
                state = links[state, 1]


@bare_kernel
def _mark_firm(
    margins: Array, tolerances: Array, orders: Array, parts: Array, firm: Array, order: Array
) -> None:
    """Fill `firm` for a local optimum: its pairs with a margin, unless free moves reverse them.

    A move that costs nothing and reverses such a pair is made, since it may free further moves.
    """
    for p in range(len(parts)):
        k, size = parts[p, 0], parts[p, 2] - parts[p, 1]
        M, tolerance = margins[k], tolerances[k]
        for s in range(size):
            order[s] = orders[k, parts[p, 1] + s]
        for s in range(size):
            for t in range(size):
                firm[k, order[s], order[t]] = s < t and abs(M[order[s], order[t]]) > tolerance
        for _ in range(size):
            moved = False
            for s in range(size):
                label, first, last, gain, target = order[s], s, s, 0.0, s
                for t in range(s - 1, -1, -1):
                    gain += M[label, order[t]]
                    first = t if gain >= -tolerance else first
                gain = 0.0
                for t in range(s + 1, size):
                    gain -= M[label, order[t]]
                    last = t if gain >= -tolerance else last
                for t in range(first, last + 1):
                    if firm[k, label, order[t]] or firm[k, order[t], label]:
                        firm[k, label, order[t]] = firm[k, order[t], label] = False
                        target = first if t < s else last
                _move(order, s, target)
                moved |= target != s
            if not moved:
                break


@bare_kernel
def _rank(margins: Array, tolerances: Array, orders: Array, ranks: Array) -> None:
    """Fill `ranks`, with a tie for neighbours that have no margin between them."""
    n, m = orders.shape
    for k in range(n):
        M, order, tolerance = margins[k], orders[k], tolerances[k]
        # Labels with the same margins throughout fit equally well in each other's place.
        for s in range(2, m):
            for t in range(s - 1, -1, -1):
                j = 0 if abs(M[order[s], order[t]]) <= tolerance else m + 1
                while j < m and abs(M[order[s], j] - M[order[t], j]) <= tolerance:
                    j += 1
                if j == m:
                    _move(order, s, t + 1)
                    break
        low = 0
        for s in range(m):
            for t in range(low, s):
                if abs(M[order[s], order[t]]) > tolerance:
                    low = s
                    break
            ranks[k, order[s]] = low + 1
