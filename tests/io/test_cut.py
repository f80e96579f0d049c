import csv
from io import StringIO

import numpy as np
import pytest

from rankabstain.io._table.cut import cut


def rows_of(text, delimiter, as_csv):
    rows = cut(text, delimiter, as_csv)
    assert len(set(rows.texts)) == len(rows.texts)
    bounds = zip(np.r_[0, rows.ends + 1], rows.ends, strict=False)
    return [[rows.texts[code] for code in rows.codes[a:b]] for a, b in bounds], rows.lines


@pytest.mark.parametrize("delimiter", [",", "\t", "¦"])
def test_random_text_is_cut_as_the_csv_module_cuts_it(delimiter):
    rng = np.random.default_rng(0)
    for _ in range(2000):
        text = "".join(rng.choice([*'aé"" \n', delimiter], rng.integers(25))) + "z"
        reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
        expected = [(row or [""], reader.line_num) for row in reader]
        rows, lines = rows_of(text, delimiter, as_csv=True)
        assert list(zip(rows, lines[1:] - 1, strict=True)) == expected


def test_plain_cutting_is_that_of_split():
    rng = np.random.default_rng(0)
    for sign in (">", "->", " - "):
        texts = ["".join(rng.choice([*'ab" ->\n'], rng.integers(12))) for _ in range(3000)]
        assert rows_of("\0".join(texts), sign, False)[0] == [text.split(sign) for text in texts]
