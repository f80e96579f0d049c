"""A grown tree: the way of a row through it, its rules, and its saved form."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._types import Array
from rankabstain.rankers._tree._growing import Node
from rankabstain.rankers._tree._rules import CategoryCut, Cut, NumberCut, Step, Texts, rule

# A saved date or duration must be one that pandas can show. This is about 290,000 years.
_MOST_SECONDS = 9e12


def read_columns(
    table: CheckedTable, kinds: Sequence[str], wanted: Iterable[int]
) -> dict[int, Array | Texts]:
    """The values of the wanted columns, by position."""
    read_as = {"boolean": "number", "words": "text"}
    numbers = table.numbers([read_as.get(kind, kind) for kind in kinds])
    columns: dict[int, Array | Texts] = {}
    for j in wanted:
        if kinds[j] == "text":
            columns[j] = _sorted_texts(*table.texts(j))
        else:
            columns[j] = numbers[:, j]
    return columns


def _sorted_texts(texts: list[str | None], codes: Array) -> Texts:
    """The categories that occur, in an order that does not depend on that of the rows."""
    present, places = np.unique(codes, return_inverse=True)
    names = sorted({texts[code] for code in present}, key=lambda text: (text is None, text))
    number_of = {name: number for number, name in enumerate(names)}
    return Texts(names, np.array([number_of[texts[code]] for code in present])[places])


class Tree:
    """The nodes, with the names and the kinds of the columns that they cut.

    Attributes
    ----------
    parents : list of int
        The number of each node's parent; -1 for the root. A first side follows its parent at once.
    leaves : list of int
        The numbers of the nodes that have no cut.
    """

    def __init__(self, nodes: list[Node], names: Sequence[Hashable], kinds: list[str]) -> None:
        self.nodes = nodes
        self.names = names
        self.kinds = kinds
        self.cuts = {k: node.cut for k, node in enumerate(nodes) if node.cut is not None}
        self.leaves = [k for k in range(len(nodes)) if k not in self.cuts]
        self.parents = []
        waiting = [-1]
        for k in range(len(nodes)):
            self.parents.append(waiting.pop())
            if k in self.cuts:
                waiting += [k, k]

    def leaves_of(self, table: CheckedTable) -> Array:
        """(n,): the place of each row's leaf among the `leaves`."""
        columns = read_columns(table, self.kinds, {cut.column for cut in self.cuts.values()})
        places = np.empty(len(table), int)
        waiting = [np.arange(len(table))]
        n_leaves = 0
        for node in self.nodes:
            rows = waiting.pop()
            if node.cut is None:
                places[rows] = n_leaves
                n_leaves += 1
                continue
            values = columns[node.cut.column].take(rows)
            goes_first = node.cut.goes_first(values)  # type: ignore[arg-type]
            waiting += [rows[~goes_first], rows[goes_first]]
        return places

    def _steps(self, k: int) -> list[Step]:
        """The way from the root to node k."""
        steps = []
        while k > 0:
            parent = self.parents[k]
            steps.append((self.cuts[parent], k == parent + 1))
            k = parent
        return steps[::-1]

    def rule(self, k: int) -> str:
        """What the rows of node k have in common."""
        return rule(self._steps(k), self.names, self.kinds)

    def condition(self, k: int) -> str:
        """What sets them apart from the other rows of its parent."""
        return rule(self._steps(k)[-1:], self.names, self.kinds)

    def export(self) -> Fields:
        """The fields of a saved tree."""
        cuts = [{} if node.cut is None else node.cut.export() for node in self.nodes]
        return {
            "cuts": cuts,
            "booleans": np.array(self.kinds) == "boolean",
            "sizes": np.array([node.size for node in self.nodes]),
            "parameters": np.array([node.parameters for node in self.nodes]),
            "tests": np.array([node.tests for node in self.nodes]),
        }

    @classmethod
    def restore(
        cls, record: Record, names: Sequence[Hashable], kinds: list[str], n_parameters: int
    ) -> "Tree":
        """The inverse of `export`, for columns of the `kinds` that a `Preparer` found."""
        for j in np.flatnonzero(record.flags("booleans", (len(kinds),))):
            record.require(kinds[j] == "number", "booleans", "mark columns of numbers")
            kinds[j] = "boolean"
        cuts = [_restore_cut(saved, kinds) for saved in record.records("cuts")]
        # A cut opens two places and fills one, and a leaf fills one. The last node fills the last.
        open_places = 1 + np.cumsum([-1 if cut is None else 1 for cut in cuts])
        record.require(open_places[:-1].all() and open_places[-1] == 0, "cuts", "form a tree")

        n = len(cuts)
        sizes = record.array("sizes", (n,), 0).tolist()
        parameters = record.array("parameters", (n, n_parameters))
        tests = record.array("tests", (n, len(kinds), 3), 0, gaps=True)
        return cls(list(map(Node, sizes, parameters, tests, cuts)), names, kinds)


def _restore_cut(record: Record, kinds: list[str]) -> Cut | None:
    if not record.has("column"):
        return None
    column = record.count("column", 0, len(kinds) - 1)
    record.require(kinds[column] != "words", "column", "not be one of free text")
    if kinds[column] == "text":
        return CategoryCut.restore(column, record)
    if kinds[column] in ("date", "duration") and record.has("limit"):
        record.number("limit", -_MOST_SECONDS, _MOST_SECONDS)
    return NumberCut.restore(column, record)
