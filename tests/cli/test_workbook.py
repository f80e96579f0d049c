import csv
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rankabstain.cli import main
from rankabstain.cli._output.workbook import workbook_bytes
from rankabstain.io import read_classes

TEXTS = ["Łódź", "=1+1", "{=A1}", "+1", "007", "1e5", "mailto:x", "<r>&</r>", "a\x1bb", "_x0041_"]


def test_texts_stay_text_and_are_read_back():
    rows = [[text, k / 4] for k, text in enumerate(TEXTS)]
    Path("t.xlsx").write_bytes(workbook_bytes(["class", "=x"], rows))
    sheet = openpyxl.load_workbook("t.xlsx").active
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}
    assert [cell.value for cell in sheet["B"]] == ["=x", *(number for _, number in rows)]
    assert read_classes("t.xlsx").y.tolist() == TEXTS


def test_numbers_stay_numbers_where_excel_can_hold_them():
    row = [np.int64(3), np.float32(0.5), np.True_, np.nan, None, "", -np.inf, 10**15 + 1]
    Path("t.xlsx").write_bytes(workbook_bytes(list("abcdefgh"), [row]))
    values = [cell.value for cell in openpyxl.load_workbook("t.xlsx").active[2]]
    assert values == [3, 0.5, True, None, None, None, "-inf", "1000000000000001"]


@pytest.mark.parametrize(
    ("names", "rows", "message"),
    [
        (["order"], [["a"], ["😀" * 16_384]], "'order' has 32,768 characters in row 3"),
        (["a"], [[1]] * 1_048_576, "1,048,576 rows"),
        (["a"] * 16_385, [], "16,385 columns"),
    ],
)
def test_what_excel_cannot_hold_is_refused(names, rows, message):
    with pytest.raises(ValueError, match=f"{message}.*Write a .csv or .jsonl file"):
        workbook_bytes(names, rows)


@pytest.mark.parametrize(
    "command",
    [
        "leaderboard t.csv --ranks Łódź,Rum",
        "consensus t.csv --ranks Łódź,Rum",
        "predict t.csv t.csv --ranks Łódź,Rum --ranker constant --top 2",
    ],
)
def test_a_workbook_has_what_the_csv_file_has(command):
    with open("t.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [["x", "Łódź", "Rum"], *([k, 1, 2] for k in range(9)), [9, 2, 1]]
        )
    for options in (["o.csv"], ["o.XLSX"], ["o.bin", "--format", "xlsx"]):
        assert main([*command.split(), "--out", *options]) == 0
    for name in ("o.XLSX", "o.bin"):
        written = pd.read_excel(name, engine="calamine")
        pd.testing.assert_frame_equal(written, pd.read_csv("o.csv"), check_dtype=False)


def test_a_workbook_that_cannot_be_written_fails_before_the_work(capsys, monkeypatch):
    assert main(["consensus", "absent.csv", "--format", "xlsx"]) == 2
    assert "--format xlsx needs --out" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    assert main(["consensus", "absent.csv", "--out", "o.xlsx"]) == 2
    assert "pip install xlsxwriter" in capsys.readouterr().err
