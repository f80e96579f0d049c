"""Tell a column of sentences, such as prompts, from a column of names or of lists of labels.

A sentence may hold any sign or word, such as ">" or "best". So whatever the readers infer from
signs and words does not hold for such a column.
"""

import re
from collections import Counter
from collections.abc import Sequence

# What may separate the labels of a list.
_SEPARATORS = re.compile(r"[>=;,|\n→≻]")
# A phrase has at least this many words.
_FEWEST_WORDS = 4
# Among fewer cells, even a label may well occur only once.
_FEWEST_CELLS = 4
# About this many cells are examined, from all over the column.
_EXAMINED_CELLS = 500


def are_sentences(cells: Sequence[str]) -> bool:
    """Whether most of these distinct cells hold a phrase that no other cell holds.

    A label may be a phrase too, but it recurs from one list to the next.
    """
    step = 1 + len(cells) // _EXAMINED_CELLS
    phrases_by_cell = [_phrases(cell) for cell in cells[::step] if cell]
    if len(phrases_by_cell) < _FEWEST_CELLS:
        return False
    n_cells_with: Counter[str] = Counter()
    for phrases in phrases_by_cell:
        n_cells_with.update(phrases)
    unique_phrases = {phrase for phrase, n_cells in n_cells_with.items() if n_cells == 1}
    n_sentences = sum(1 for phrases in phrases_by_cell if phrases & unique_phrases)
    return 2 * n_sentences > len(phrases_by_cell)


def _phrases(cell: str) -> set[str]:
    """The pieces between separators that have several words."""
    # Most cells of names and orders are too short in words to be worth splitting.
    if cell.count(" ") < _FEWEST_WORDS - 1:
        return set()
    pieces = map(str.strip, _SEPARATORS.split(cell))
    return {piece for piece in pieces if piece.count(" ") >= _FEWEST_WORDS - 1}
