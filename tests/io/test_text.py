import pandas as pd
import pytest

from rankabstain.io import read_features
from tests.io.files import read, write

TEXTS = (
    "town,day,zip,note,L1,L2\n"
    "Ely,2024-03-05,02134,The first of two remarks.,1,2\n"
    "?,2024-03-06,10001,The second of two remarks.,2,1\n"
)


def dtypes(X):
    return X.dtypes.astype(str).tolist()


def test_inferred_text_is_object():
    assert dtypes(read(TEXTS, drop="day,zip").X) == ["object", "object"]


def test_columns_named_as_text_are_categories_in_training_and_in_new_rows():
    data = read(TEXTS, text="town..note")
    assert dtypes(data.X) == ["category"] * 4
    assert data.X.iloc[0].tolist() == ["Ely", "2024-03-05", "02134", "The first of two remarks."]
    assert pd.isna(data.X["town"][1])
    pd.testing.assert_frame_equal(read_features(write(TEXTS, "new.csv"), data), data.X)


@pytest.mark.parametrize(
    ("declared", "cell", "dtype"),
    [
        ("{red,blue}", "red", "category"),
        ("{2024-03-05,2024-03-06}", "2024-03-05", "category"),
        ("string", "'A whole sentence of text.'", "object"),
        ("string", "02134", "category"),
        ("string", "2024-03-05", "category"),
    ],
)
def test_text_that_arff_declares_cannot_be_taken_for_another_kind(declared, cell, dtype):
    header = f"@relation r\n@attribute x {declared}\n@attribute L1 real\n@attribute L2 real\n"
    assert dtypes(read(f"{header}@data\n{cell},1,2\n").X) == [dtype]
