"""The ranking that agrees best with pairwise margins, which is Kemeny's consensus.

A *tournament* is an (m, m) array of wins, and the *margin* of i over j is the wins of i over j
less those of j over i. An order *costs* the sum of the margins that it goes against. Finding the
cheapest order is NP-hard, so the problem is first made small:

1. `_begin` makes a first guess, and `_improve` moves single labels for as long as that helps.
2. `_split` looks at the *majority graph*, which has an edge for each positive margin. Its strongly
   connected components can be lined up with no edge pointing back, so only the order inside each
   component is still open. Most tournaments have no cycle, and are solved at this point.
3. `_search` solves small components exactly. Large ones get `_improve` again, and `_mark_firm`.
4. `_rank` ties the neighbours that have no margin between them.

The kernels take a batch: `margins` (n, m, m), `orders` (n, m) with the labels best first, and
`tolerances` (n,), below which a difference is rounding. A row (k, low, high) of `stretches` stands
for the labels ``orders[k, low:high]``. Kernels change `orders` in place, and allocate nothing.
"""

from typing import NamedTuple

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, inner_kernel, kernel_floats, unsigned
from rankabstain._types import Array

# The exact search keeps room for every subset of a component, which is 65,536 for this many labels.
EXACT_SIZE = 16

# The columns of `links`, in which `_search` keeps the integers of each of its states.
_PLACED = 0  # The set of labels in the first positions, as bits.
_PREVIOUS = 1  # The state from which this one is reached most cheaply.
_LAST = 2  # The label that is added on that way.
_OPTIMAL = 3  # 1 if some cheapest complete order passes through this state.
_AGAIN = 4  # 1 if this state is reached in more than one way.
# The two layers of `pair_terms` and `sums`: a label's margin, and the cost of putting it first.
_MARGIN = 0
_LOSS = 1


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
    n, m, _ = wins.shape
    margins = np.empty(wins.shape)
    pair_tolerances = np.empty(n)
    _find_margins(kernel_floats(wins), margins, pair_tolerances)
    # A cost adds up many margins, and their rounding errors with them.
    cost_tolerances = m * pair_tolerances

    # The kernels index by labels all the time, which is quicker if those are unsigned.
    orders = np.empty((n, m), unsigned)
    whole_orders = np.empty((n, 3), np.int64)
    _begin(margins.sum(axis=2), orders, whole_orders)
    _improve(margins, cost_tolerances, orders, whole_orders)

    firm = np.empty(wins.shape, bool)
    scratch = np.empty(m, unsigned)
    # A cycle takes at least three labels, which bounds the number of components with one.
    components = np.empty((n * (m // 3), 3), np.int64)
    reaches = np.empty((m, m), bool)
    count = _split(margins, pair_tolerances, orders, firm, components, reaches, scratch)
    components = components[:count]
    is_small = components[:, 2] - components[:, 1] <= EXACT_SIZE
    n_small = np.count_nonzero(is_small)

    if n_small:
        tables = _search_tables(min(m, EXACT_SIZE))
        _search(margins, cost_tolerances, orders, components[is_small], firm, *tables, scratch)
    if n_small < count:
        large = components[~is_small]
        _improve(margins, cost_tolerances, orders, large)
        _mark_firm(margins, cost_tolerances, orders, large, firm, scratch)

    ranks = np.empty(orders.shape)
    _rank(margins, pair_tolerances, orders, ranks)
    return Kemeny(orders.view(np.int64), ranks, firm)


def _search_tables(size: int) -> tuple[Array, Array, Array, Array, Array]:
    """The scratch arrays of `_search`, for components of up to `size` labels."""
    n_sets = 2**size
    state_of_set = np.empty(n_sets, np.uint32)
    links = np.empty((n_sets, 5), np.uint32)
    costs = np.empty(n_sets)
    sums = np.empty((n_sets, 2, size))
    pair_terms = np.empty((2, size, size))
    return state_of_set, links, costs, sums, pair_terms


@inner_kernel
def _move(order: Array, source: int, target: int) -> None:
    """Take the label at place `source` out of the order, and put it in at place `target`."""
    label = order[source]
    step = -1
    if target > source:
        step = 1
    for place in range(source, target, step):
        order[place] = order[place + step]
    order[target] = label


@bare_kernel
def _find_margins(wins: Array, margins: Array, tolerances: Array) -> None:
    """Fill in the `margins` of the (n, m, m) `wins`, and the `tolerances` of a single margin."""
    n, m, _ = wins.shape
    for k in range(n):
        most_wins = 0.0
        for i in range(m):
            for j in range(i + 1):
                ahead = wins[k, i, j]
                behind = wins[k, j, i]
                margins[k, i, j] = ahead - behind
                margins[k, j, i] = behind - ahead
                larger = ahead
                if behind > ahead:
                    larger = behind
                if larger > most_wins:
                    most_wins = larger
        # The same weights, added up in another order, differ by rounding. That is no margin.
        tolerances[k] = 1e-12 * most_wins


@bare_kernel
def _begin(scores: Array, orders: Array, stretches: Array) -> None:
    """Order the labels by their (n, m) `scores`, highest first, and make each order a stretch."""
    n, m = orders.shape
    for k in range(n):
        # Counting the labels that are ahead of each one needs no branch, as a sort would. Every
        # score must then have its place among the others, even if huge wins have overflowed.
        for label in range(m):
            if np.isnan(scores[k, label]):
                scores[k, label] = 0.0
        for label in range(m):
            score = scores[k, label]
            place = 0
            for other in range(m):
                wins_a_tie = (scores[k, other] == score) & (other < label)
                place += (scores[k, other] > score) | wins_a_tie
            orders[k, place] = label
        stretches[k, 0] = k
        stretches[k, 1] = 0
        stretches[k, 2] = m


@bare_kernel
def _improve(margins: Array, tolerances: Array, orders: Array, stretches: Array) -> None:
    """Move single labels to their best place in each stretch, until no move lowers the cost."""
    for s in range(len(stretches)):
        k = stretches[s, 0]
        margin = margins[k]
        tolerance = tolerances[k]
        order = orders[k, stretches[s, 1] : stretches[s, 2]]
        size = len(order)
        moved = True
        while moved:
            moved = False
            for source in range(size):
                label = order[source]
                target = source
                best_gain = tolerance
                # Moving forward, the label gains its margin over each label that it passes.
                gain = 0.0
                for place in range(source - 1, -1, -1):
                    gain += margin[label, order[unsigned(place)]]
                    if gain > best_gain:
                        target = place
                        best_gain = gain
                # Moving back, it loses that margin.
                gain = 0.0
                for place in range(source + 1, size):
                    gain -= margin[label, order[unsigned(place)]]
                    if gain > best_gain:
                        target = place
                        best_gain = gain
                if target != source:
                    _move(order, source, target)
                    moved = True


@bare_kernel
def _split(
    margins: Array,
    tolerances: Array,
    orders: Array,
    firm: Array,
    components: Array,
    reaches: Array,
    sort_key: Array,
) -> int:
    """Sort each order by the components of its majority graph, and put that graph into `firm`.

    The components that hold a cycle go into `components` as stretches, and their number is
    returned. `reaches` (m, m) and `sort_key` (m,) are scratch.
    """
    n, m = orders.shape
    count = 0
    for k in range(n):
        margin = margins[k]
        tolerance = tolerances[k]
        order = orders[k]
        for i in range(m):
            for j in range(m):
                firm[k, i, j] = margin[i, j] > tolerance

        # Find the runs of the order that are covered by edges which point back. A label's key is
        # the place at which its run begins.
        goes_against_a_margin = False
        run_begin = 0
        run_end = 0
        for a in range(m):
            if a > run_end:
                run_begin = a
                run_end = a
            sort_key[order[a]] = run_begin
            for b in range(m - 1, run_end, -1):
                if firm[k, order[unsigned(b)], order[a]]:
                    goes_against_a_margin = True
                    run_end = b
                    break
        # An order that costs nothing is the best, and shows that there is no cycle.
        if not goes_against_a_margin:
            continue

        # Usually each label beats the next. Every edge that points back then closes a cycle, and
        # the runs are the components already.
        each_beats_the_next = True
        for a in range(m - 1):
            each_beats_the_next &= firm[k, order[a], order[a + 1]]
        if not each_beats_the_next:
            # Find all that each label reaches, by Warshall's algorithm.
            for i in range(m):
                for j in range(m):
                    reaches[i, j] = firm[k, i, j] | (i == j)
            for via in range(m):
                for i in range(m):
                    if reaches[i, via] and i != via:
                        for j in range(m):
                            reaches[i, j] |= reaches[via, j]

            # Labels that reach each other form a component, which is named by its last member. One
            # that comes after another has more ancestors, so this key lines the components up.
            for j in range(m):
                ancestors = 0
                last_member = 0
                for i in range(m):
                    ancestors += reaches[i, j] & ~reaches[j, i]
                    if reaches[i, j] & reaches[j, i]:
                        last_member = i
                sort_key[j] = ancestors * m + last_member

            # An insertion sort keeps the order that was found within each component.
            for source in range(1, m):
                target = source
                while target and sort_key[order[target - 1]] > sort_key[order[source]]:
                    target -= 1
                _move(order, source, target)

        low = 0
        for high in range(1, m + 1):
            if high == m or sort_key[order[high]] != sort_key[order[low]]:
                if high - low >= 3:
                    components[count, 0] = k
                    components[count, 1] = low
                    components[count, 2] = high
                    count += 1
                low = high
    return count


@bare_kernel
def _search(
    margins: Array,
    tolerances: Array,
    orders: Array,
    stretches: Array,
    firm: Array,
    state_of_set: Array,
    links: Array,
    costs: Array,
    sums: Array,
    pair_terms: Array,
    listed: Array,
) -> None:
    """Give each stretch its cheapest order, if that is cheaper than its own, and fill `firm`.

    This is dynamic programming over the sets of labels that can fill the first positions. What the
    next label costs depends on that set, but not on its order, so each set needs only its cheapest
    order. A set that has been reached is a *state*, with a row in `links`, `costs` and `sums`.
    Hopeless steps are never taken, so that few of the 2^size sets become states.

    Here a label is named by its place a or b in the stretch. A row of `sums` holds two numbers for
    each label a, summed over the labels that are not yet placed: the margin of a over them, and
    the cost of putting a before them. The last six arguments are scratch.

    The four steps stand in one function, because a kernel that another calls is compiled twice.
    """
    for s in range(len(stretches)):
        k = stretches[s, 0]
        tolerance = tolerances[k]
        margin = margins[k]
        order = orders[k, stretches[s, 1] : stretches[s, 2]]
        size = len(order)

        # Step 1: make state 0, in which nothing is placed. No useful state costs more than
        # `bound`, the cost of the present order. All pairs are firm until step 3 finds otherwise.
        bound = tolerance
        links[0, _PLACED] = 0
        links[0, _LAST] = 0
        costs[0] = 0.0
        for a in range(size):
            total_lead = 0.0
            total_loss = 0.0
            for b in range(size):
                lead = margin[order[a], order[b]]
                loss = 0.0
                if lead < 0:
                    loss = -lead
                # With b first, all that is lost when b is placed lies side by side in memory.
                pair_terms[_MARGIN, b, a] = lead
                pair_terms[_LOSS, b, a] = loss
                total_lead += lead
                total_loss += loss
                bound += loss * (a < b)
                firm[k, order[a], order[b]] = a != b
            sums[0, _MARGIN, a] = total_lead
            sums[0, _LOSS, a] = total_loss

        # Step 2: extend each state by every label that may come next. The states form a queue, so
        # that smaller sets come first, and a state's cost is final when its turn comes.
        n_states = 1
        state = 0
        while state < n_states:
            placed = links[state, _PLACED]
            last = links[state, _LAST]
            # Every label is written, but the list grows only by those that may come next. That
            # spares a branch which the processor could not predict.
            n_listed = unsigned(0)
            for a in range(size):
                is_placed = ((placed >> a) & 1) == 1
                cost = costs[state] + sums[state, _LOSS, a]
                # If its margin over the labels left is negative, a would do better at the end.
                # If it is less than its margin over all, a would do better at the front.
                over_rest = sums[state, _MARGIN, a]
                over_all = sums[0, _MARGIN, a]
                needed = over_all * (over_all > 0)
                # And if it beats the label that was placed last, it would do better before that.
                beats_last = (state > 0) & (pair_terms[_MARGIN, last, a] > tolerance)
                is_hopeless = (cost > bound) | (over_rest < needed - tolerance) | beats_last
                listed[n_listed] = a
                n_listed += unsigned(not is_placed | is_hopeless)

            for entry in range(n_listed):
                a = np.uint32(listed[entry])  # type: ignore[assignment]
                cost = costs[state] + sums[state, _LOSS, a]
                grown = placed | (1 << a)
                new = state_of_set[unsigned(grown)]
                # `state_of_set` is never cleared: an entry counts only if its state has that set.
                if not (0 < new < n_states and links[new, _PLACED] == grown):
                    new = n_states
                    state_of_set[grown] = n_states
                    n_states += 1
                    links[new, _PLACED] = grown
                    links[new, _OPTIMAL] = 0
                    links[new, _AGAIN] = 0
                    for b in range(size):
                        sums[new, _MARGIN, b] = sums[state, _MARGIN, b] - pair_terms[_MARGIN, a, b]
                        sums[new, _LOSS, b] = sums[state, _LOSS, b] - pair_terms[_LOSS, a, b]
                else:
                    links[new, _AGAIN] = 1
                    if cost >= costs[new]:
                        continue
                costs[new] = cost
                links[new, _PREVIOUS] = state
                links[new, _LAST] = a
            state += 1

        # Step 3: walk back from the full set along every step of a cheapest order. The label of
        # such a step comes before all that are left, so none of those is firmly ahead of it.
        links[n_states - 1, _OPTIMAL] = 1
        for state in range(n_states - 1, 0, -1):
            if not links[state, _OPTIMAL]:
                continue
            placed = links[state, _PLACED]
            # Most states are reached in only one way, and then no other label can have come last.
            first_label = links[state, _LAST]
            end_label = first_label + 1
            if links[state, _AGAIN]:
                first_label = 0
                end_label = size
            for a in range(first_label, end_label):
                if not (placed >> a) & 1:
                    continue
                without_a = placed ^ (1 << a)
                earlier = 0
                if without_a:
                    earlier = state_of_set[without_a]
                if not (0 <= earlier < state and links[earlier, _PLACED] == without_a):
                    continue
                cost = costs[earlier] + sums[earlier, _LOSS, a]
                if cost <= costs[state] + tolerance:
                    links[earlier, _OPTIMAL] = 1
                    for b in range(size):
                        b_is_placed = ((placed >> b) & 1) == 1
                        firm[k, order[b], order[a]] &= b_is_placed

        # Step 4: if the cheapest order is really cheaper, read it off from its end.
        state = n_states - 1
        is_complete = links[state, _PLACED] == (1 << size) - 1
        if is_complete and costs[state] < bound - 2 * tolerance:
            for a in range(size):
                listed[a] = order[a]
            for place in range(size - 1, -1, -1):
                order[place] = listed[links[state, _LAST]]
                state = links[state, _PREVIOUS]


@bare_kernel
def _mark_firm(
    margins: Array, tolerances: Array, orders: Array, stretches: Array, firm: Array, order: Array
) -> None:
    """Fill `firm` for stretches that are only a local optimum.

    A pair is firm if it has a margin, and no free move reverses it. A free move takes one label
    elsewhere at no cost. One that reverses a firm pair is also made, since it may free further
    moves, but only in the scratch array `order` (m,).
    """
    for s in range(len(stretches)):
        k = stretches[s, 0]
        low = stretches[s, 1]
        size = stretches[s, 2] - low
        margin = margins[k]
        tolerance = tolerances[k]
        for a in range(size):
            order[a] = orders[k, low + a]
        for a in range(size):
            for b in range(size):
                firm[k, order[a], order[b]] = a < b and abs(margin[order[a], order[b]]) > tolerance
        for _ in range(size):
            moved = False
            for source in range(size):
                label = order[source]
                # Find the first and the last place that this label reaches for free.
                first = source
                gain = 0.0
                for place in range(source - 1, -1, -1):
                    gain += margin[label, order[place]]
                    if gain >= -tolerance:
                        first = place
                last = source
                gain = 0.0
                for place in range(source + 1, size):
                    gain -= margin[label, order[place]]
                    if gain >= -tolerance:
                        last = place
                # It can pass every label in between, so its pairs with those are not firm.
                target = source
                for place in range(first, last + 1):
                    other = order[place]
                    if firm[k, label, other] or firm[k, other, label]:
                        firm[k, label, other] = False
                        firm[k, other, label] = False
                        target = last
                        if place < source:
                            target = first
                _move(order, source, target)
                moved |= target != source
            if not moved:
                break


@bare_kernel
def _rank(margins: Array, tolerances: Array, orders: Array, ranks: Array) -> None:
    """Fill `ranks` (n, m), from 1, with a tie for neighbours that have no margin between them."""
    n, m = orders.shape
    for k in range(n):
        margin = margins[k]
        tolerance = tolerances[k]
        order = orders[k]
        # Two labels with the same margins against all others fit equally well in each other's
        # place. Bring such twins together, so that they can be tied.
        for source in range(2, m):
            label = order[source]
            for place in range(source - 1, -1, -1):
                other = order[place]
                if abs(margin[label, other]) <= tolerance:
                    j = 0
                    while j < m and abs(margin[label, j] - margin[other, j]) <= tolerance:
                        j += 1
                    if j == m:
                        _move(order, source, place + 1)
                        break
        # A label joins the tie before it, unless it has a margin with one of its members.
        tie_start = 0
        for place in range(m):
            for member in range(tie_start, place):
                if abs(margin[order[place], order[member]]) > tolerance:
                    tie_start = place
                    break
            ranks[k, order[place]] = tie_start + 1
