from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rankabstain.io import read_rankings
from tests.io.files import read

TABLE = pd.DataFrame(
    {
        "name": ["007", "7", "x"],
        "PAR10": [0.1 + 0.2, None, 3],
        "day": ["2024-03-05", "2024-03-06", None],
        "kind": ["é", None, "NA"],
        "L1": [1, 2, None],
        "L2": [2, 1, 1],
    }
)
WRITERS = {
    "lines": lambda path: TABLE.to_json(path, orient="records", lines=True, double_precision=15),
    "list": lambda path: TABLE.to_json(path, orient="records", indent=2, double_precision=15),
    "parquet": TABLE.to_parquet,
    "typed parquet": TABLE.astype({"day": "datetime64[s]", "kind": "category", "L1": "Int64"})
    .set_index("name")
    .to_parquet,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_records_read_as_the_same_table_in_csv_does(kind):
    TABLE[["PAR10", "name", *TABLE.columns[2:]]].to_csv("t.csv", index=False)
    WRITERS[kind]("t")
    categorical = "kind" if kind == "typed parquet" else None
    found = read_rankings("t", id="name")
    expected = read_rankings("t.csv", id="name", text=categorical)
    assert_frame_equal(found.X, expected.X)
    assert_frame_equal(found.Y, expected.Y)
    assert found.ids.tolist() == ["007", "7", "x"]


def test_records_may_be_nested_and_lack_fields():
    Path("t").write_text('\n{"L1": 1, "L2": 2, "chat": [{"a": 1}]}\r\n\r\n{"L2": 1, "L1": 2}\r\n')
    assert read_rankings("t").Y.to_numpy().tolist() == [[1, 2], [2, 1]]


@pytest.mark.parametrize("third", ['{"L1": 1, "L2"', "[1, 2]", '{"L1": "x"}', '{"a":' * 5000])
def test_a_fault_in_json_names_its_line(third):
    Path("t").write_text('{"L1": 1, "L2": 2}\n\n' + third + '\n{"L1": 1, "L2": 2}')
    with pytest.raises(ValueError, match="t, line 3"):
        read_rankings("t")


def test_a_cut_or_enormous_parquet_file_is_refused(monkeypatch):
    pd.DataFrame({"L1": [1] * 100_000, "L2": 2}).to_parquet("t")
    Path("cut").write_bytes(Path("t").read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut: this is not a Parquet file"):
        read_rankings("cut")
    monkeypatch.setattr("rankabstain.io._source.MOST_BYTES", 1_000_000)
    with pytest.raises(ValueError, match="the limit is 1 MB"):
        read_rankings("t")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"L1": 1}\n{"L1": ' + "[" * 100 + "]" * 100 + "}", "line 2: JSON may be nested 100 deep"),
        ('[{"L1": ' + "[" * 5000 + "]" * 5000 + "}]", "JSON may be nested 100 deep"),
        ('{"L1": 1, "x": "a\\u0000b"}', "line 1, column 'x'.*NUL"),
        ('{"L1": 1, "x": "' + "a" * 1001 + '"}', "line 1, column 'x': a cell has more than"),
        ("".join(f'{{"k{k}": 1}}\n' for k in range(500)), "as a table, it holds 2 MB"),
        ("[" + ",".join(f'{{"k{k}": 1}}' for k in range(2000)) + "]", "as a table, it holds"),
    ],
    ids=range(6),
)
def test_limits(text, message, monkeypatch):
    monkeypatch.setattr("rankabstain.io._source.MOST_BYTES", 1_000_000)
    monkeypatch.setattr("rankabstain.io._formats.file.MOST_CHARACTERS", 1000)
    Path("t").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_rankings("t")


def test_brackets_in_text_are_no_nesting_and_many_records_keep_their_lines():
    record = '{"L1": 1, "L2": 2, "x": "\\"' + "[" * 200 + '"}\n'
    Path("t").write_text(record * 5000 + '{"L1": "x"}')
    with pytest.raises(ValueError, match="line 5001, column 'L1'"):
        read_rankings("t")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('# made by a, b\n{"L1": 1, "L2": 2}\n', "line 1: '# made by a, b' is not a JSON record"),
        ('\n// runs\n[\n{"L1": 1, "L2": 2}\n]', "line 2: '// runs' is not a JSON record"),
        ('Results\n{"L1": 1, "L2": 2}\n', "line 1: 'Results' is not a JSON record"),
        ('{"L1": 1, "L2": 2}\n# end\n', "line 2: '# end' is not a JSON record"),
    ],
)
def test_a_comment_in_json_is_named(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)
