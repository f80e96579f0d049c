"""What is written reads back the same, and garbage gets an error that names the file."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from preflibtools.instances import OrdinalInstance

from rankabstain import rankings
from rankabstain.io import read_classes, read_rankings
from tests import oracles

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
names = st.text("abZé ,;'\"%{}1", min_size=1, max_size=6).map(lambda text: f"n{text}x")


@st.composite
def tables(draw):
    labels = draw(st.lists(names, min_size=2, max_size=5, unique=True))
    rank = st.sampled_from([1, 2, 3, 4, np.nan])
    row = st.tuples(
        st.floats(-1e9, 1e9), names, st.lists(rank, min_size=len(labels), max_size=len(labels))
    )
    return labels, [
        (0.5, "first", list(range(1, len(labels) + 1))),
        *draw(st.lists(row, max_size=5)),
    ]


def groups(ranks):
    return [sorted(g) if isinstance(g, set) else [g] for g in rankings.to_orders([ranks])[0]]


def order_text(labels, ranks):
    return ">".join("=".join(labels[j] for j in group) for group in groups(ranks))


def quoted(text):
    return "'" + text.replace("'", "\\'") + "'"


def delimited(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def as_orders(labels, rows):
    return delimited([["x", "t", "o"], *([x, t, order_text(labels, r)] for x, t, r in rows)], ";")


def as_kebi(labels, rows):
    head = [
        ["x", "t", *(f"L{j + 1}" for j in range(len(labels)))],
        ["DOUBLE", "STRING"] + ["NUMERIC"] * len(labels),
        [],
    ]
    return delimited([*head, *([x, t, *r] for x, t, r in rows)], "\t")


HEAD = "% note\n@relation r\n@attribute x numeric\n@ATTRIBUTE 't' string\n"


def as_xarff(labels, rows):
    body = "".join(f"{x},\t{quoted(t)},{quoted(order_text(labels, r))}\n" for x, t, r in rows)
    return f"{HEAD}@attribute L RANKING {{{','.join(map(quoted, labels))}}}\n@data\n{body}"


def as_fantail(labels, rows):
    targets = "".join(f"@attribute {quoted(label)} numeric\n" for label in labels)
    body = "".join(
        f"{x},{quoted(t)},'{','.join(map(str, r)).replace('nan', '?')}'\n" for x, t, r in rows
    )
    return f"{HEAD}@attribute targets relational\n{targets}@end targets\n@data\n{body}"


def preflib_orders(rows, mark):
    def group(g):
        return str(g[0] + 1) if len(g) == 1 else "{" + ",".join(str(j + 1) for j in g) + "}"

    return "".join(f"{10**12}{mark}{','.join(map(group, groups(r)))}\n" for *_, r in rows)


def as_preflib(labels, rows):
    named = "".join(f"# ALTERNATIVE NAME {j + 1}: {label}\n" for j, label in enumerate(labels))
    return f"# NUMBER ALTERNATIVES: {len(labels)}\n{named}{preflib_orders(rows, ': ')}"


def as_old_preflib(labels, rows):
    named = "".join(f"{j + 1},{label}\n" for j, label in enumerate(labels))
    return f"{len(labels)}\n{named}1,{10**12 * len(rows)},{len(rows)}\n{preflib_orders(rows, ',')}"


WRITERS = {
    "o.csv": as_orders,
    "k.txt": as_kebi,
    "w.xarff": as_xarff,
    "f.arff": as_fantail,
    "new.toi": as_preflib,
    "old.toi": as_old_preflib,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(tables())
def test_round_trip(name, table):
    labels, rows = table
    Path(name).write_bytes(WRITERS[name](labels, rows).encode())
    data = read_rankings(name, **({"order": "o"} if name == "o.csv" else {}))
    x, t, ranks = zip(*rows, strict=True)
    assert_array_equal(
        oracles.pairs_of(data.Y if name == "k.txt" else data.Y[labels]), oracles.pairs_of(ranks)
    )
    if name.endswith("toi"):
        assert data.sample_weight.tolist() == [10**12] * len(rows)
    else:
        assert data.X.to_dict("list") == {"x": list(x), "t": list(t)}


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITERS)
@settings(seeded, max_examples=150)
@given(
    tables(),
    st.lists(
        st.tuples(
            st.floats(0, 1), st.integers(0, 30), st.text("\n\t ,;:'\"{}>=@#?-9e\\\0", max_size=4)
        ),
        min_size=1,
        max_size=4,
    ),
)
def test_damage_never_crashes(name, table, edits):
    text = WRITERS[name](*table)
    for place, cut, insert in edits:
        at = int(place * len(text))
        text = text[:at] + insert + text[at + cut :]
    Path(name).write_bytes(text.encode())
    try:
        data = read_rankings(name)
    except ValueError as error:
        assert str(error).startswith(name)
        assert "\n" not in str(error)
    else:
        assert len(data.X) == len(data.Y) > 0


def test_a_cut_preflib_file_is_noticed():
    text = as_old_preflib("ab", [([1, 2],), ([2, 1],)])
    Path("cut.soc").write_text(text[: text.rindex("\n", 0, -1)])
    with pytest.raises(ValueError, match="cut short"):
        read_rankings("cut.soc")


def test_a_preflib_line_may_end_in_a_comma_and_other_data_types_are_named():
    Path("t.soi").write_text("2\n1,a\n2,b\n3,3,2\n2,1,2,\n1,2,\n")
    assert rankings.to_orders(read_rankings("t.soi").Y) == [["a", "b"], ["b"]]
    Path("t.wmd").write_text("# DATA TYPE: wmd\n# ALTERNATIVE NAME 1: a\n1,2,1\n")
    with pytest.raises(ValueError, match="data type wmd is not read"):
        read_rankings("t.wmd")


@pytest.mark.parametrize(
    "text", ["1 1:1E-3\n", "1.000000e+00 1:1e-3\n", "# a\n+1 qid:3 1:.001 # b\n"]
)
def test_libsvm_numbers_in_any_notation(text):
    Path("t").write_text(text)
    data = read_classes("t")
    assert (data.X.toarray().tolist(), data.y.tolist()) == ([[0.001]], [1])


def test_aslib_run_times_point_down():
    head = "@relation r\n" + "".join(
        f"@attribute {a} string\n" for a in ("instance_id", "repetition", "algorithm")
    )
    text = head + "@attribute runtime numeric\n@data\ni,1,a,9\ni,1,b,2\n"
    Path("runs.arff").write_text(text)
    assert read_rankings("runs.arff").Y.to_dict("list") == {"a": [2], "b": [1]}
    Path("runs.arff").write_text(text.replace("runtime", "quality"))
    with pytest.raises(ValueError, match="higher_is_better"):
        read_rankings("runs.arff")


DATA = Path(os.environ.get("RANKABSTAIN_DATA", "absent"))
public_files = pytest.mark.skipif(not (DATA / "formats").is_dir(), reason="needs the public files")


@public_files
@pytest.mark.parametrize(
    ("pattern", "benchmark"),
    [
        ("glass_[od]*", "glass"),
        ("glass_ranks.csv", "glass"),
        ("iris_*", "iris"),
        ("vowel_*", "vowel"),
    ],
)
def test_the_same_data_in_every_format(pattern, benchmark):
    expected, paths = (
        read_rankings(DATA / f"label_ranking/{benchmark}.csv"),
        list(DATA.glob(f"formats/{pattern}")),
    )
    assert paths
    for data in map(read_rankings, paths):
        assert_allclose(data.X, expected.X, atol=1e-6 if benchmark == "iris" else 1e-15, rtol=0)
        assert_array_equal(data.Y, expected.Y)


@public_files
def test_preflib_matches_preflibtools():
    for path in DATA.glob("formats/*[0-9].[st]o[ci]"):
        data, other = read_rankings(path), OrdinalInstance(str(path))
        assert_array_equal(data.Y, rankings.from_orders(other.orders, other.alternatives_name))
        assert list(data.Y) == list(other.alternatives_name.values())
        assert list(data.sample_weight) == [other.multiplicity[order] for order in other.orders]
    old, new = (read_rankings(DATA / f"formats/00002-00000001{end}.soi") for end in ("-old", ""))
    assert_allclose(*(np.tensordot(d.sample_weight, oracles.pairs_of(d.Y), 1) for d in (old, new)))


@public_files
@pytest.mark.parametrize(
    ("name", "options", "shapes"),
    [
        ("algae_order_ties.txt", {}, (316, 11, 7)),
        ("german2005.xarff", {}, (402, 29, 5)),
        ("lr_german_2005.csv", {"ranks": "a..e"}, (412, 32, 5)),
        (
            "cpmp_algorithm_runs.arff",
            {"features": DATA / "formats/cpmp_feature_values.arff"},
            (527, 22, 4),
        ),
    ],
)
def test_real_tables(name, options, shapes):
    data = read_rankings(DATA / "formats" / name, **options)
    assert (*data.X.shape, data.Y.shape[1]) == shapes
    assert read_classes(DATA / "libsvm/w1a").X.shape == (2477, 300)
