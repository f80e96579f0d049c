import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference

from rankabstain.io import read_classes, read_features, read_rankings
from tests.io.files import check_damaged_copies


def book(*rows):
    made = openpyxl.Workbook()
    for row in rows:
        made.active.append(row)
    return made


def read(made, **options):
    made.save("t.xlsx")
    return read_rankings("t.xlsx", **options)


def rewrite(old, new):
    with zipfile.ZipFile("t.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts["xl/worksheets/sheet1.xml"]
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))


HEAD = ["x", "L1", "L2"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["#DIV/0!", 1, 2], "line 3, column 'x': '#DIV/0!' is not a number"),
        ([1, 1, "#REF!"], "line 3, column 'L2': '#REF!' is not a number"),
        ([1, "=1+1", 1], "line 3, column 'L1'.*a formula without a value"),
    ],
)
def test_errors_and_bare_formulas_are_not_gaps(row, message):
    with pytest.raises(ValueError, match=message):
        read(book(HEAD, [1, 1, 2], row))
    assert read(book(HEAD, ["#N/A", 1, 2])).X.x.isna().all()


def test_a_formula_gives_its_stored_value_unless_that_is_a_placeholder():
    for stored, expected in [(b"<v>2</v>", 2), (b"<v>0</v>", None)]:
        book(["x", "class"], ["=1+1", "c"]).save("t.xlsx")
        with zipfile.ZipFile("t.xlsx") as archive:
            empty = b"<v />" if b"<v />" in archive.read("xl/worksheets/sheet1.xml") else b"<v></v>"
        rewrite(empty, stored)
        if expected:
            assert read_classes("t.xlsx").X.x[0] == expected
        else:
            with pytest.raises(ValueError, match="a formula without a value"):
                read_classes("t.xlsx")


def with_cell(cell, *replacements):
    """Read a table whose cell B3 is this XML, after replacements in all parts and their names."""
    book(HEAD, [5, 1, 2], [6, 77, 1]).save("t.xlsx")
    rewrite(b'<c r="B3" t="n"><v>77</v></c>', cell.encode())
    with zipfile.ZipFile("t.xlsx") as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        for name, part in parts.items():
            for old, new in replacements:
                name = name.replace(old, new)
                part = part.replace(old, new)
            archive.writestr(name, part)
    return read_rankings("t.xlsx", scores="L1,L2")


BARE = "a formula without a value"
DIVISION = '<c r="B3" t="e"><f>1/0</f><v>#DIV/0!</v></c>'
PREFIXED = '<x:c xmlns:x="urn:x" t = "e" r="B3">\n<x:v>&#35;SPILL!</x:v>\n</x:c>'


@pytest.mark.parametrize(
    ("cell", "replacements", "message"),
    [
        ('<c r="B3" t="str"><f>1+1</f></c>', [], BARE),
        ('<c><f t="shared" si="0"/><!-- none --></c>', [], BARE),
        ('<c r="B3" t="e"/>', [], BARE),
        ('<c r="B3"><f>1+1</f><v>0</v></c>', [('OnLoad="1"', "OnLoad='true'")], BARE),
        ('<c r="B3"><f>1+1</f><v>0.0</v></c>', [], BARE),
        (DIVISION.replace('"', "'"), [], "#DIV/0!"),
        (DIVISION, [("worksheets/sheet1.xml", "worksheets/all/data")], "#DIV/0!"),
        (PREFIXED, [], "#SPILL!"),
    ],
)
def test_every_spelling_of_the_xml_gets_the_same_error(cell, replacements, message):
    with pytest.raises(ValueError, match=f"line 3, column 'L1'.*{message}"):
        with_cell(cell, *replacements)


def test_computed_formulas_are_read_as_the_spreadsheet_shows_them():
    assert with_cell('<c r="B3" t="str"><f>""</f><v></v></c>').scores.L1.isna()[1]
    computed = ('OnLoad="1"', 'OnLoad="false"')
    assert with_cell('<c r="B3"><f>1-1</f><v>0</v></c>', computed).scores.L1[1] == 0
    rounded = with_cell('<c r="B3"><f>SUM(D3:M3)</f><v>0.99999999999999989</v></c>')
    assert rounded.Y.iloc[1].tolist() == [1, 1]


def test_the_extent_and_broken_xml_are_found_by_the_parser():
    with pytest.raises(ValueError, match="reaches to cell XFD900000"):
        with_cell("<c t='n' r='XFD900000'><v>1</v></c>")
    with pytest.raises(ValueError, match="not a workbook that can be read"):
        with_cell('<c r="B3"><v>1</c>')


def ods_cell(value, **counts):
    """A cell as XML. A value that is XML already stays as it is."""
    if str(value).startswith("<"):
        return value
    attributes = [f'table:number-{key.replace("_", "-")}="{n}"' for key, n in counts.items()]
    if isinstance(value, str):
        attributes.append('office:value-type="string"')
    else:
        attributes.append(f'office:value-type="float" office:value="{value}"')
    return f"<table:table-cell {' '.join(attributes)}><text:p>{value}</text:p></table:table-cell>"


def ods_row(*values, repeated=1):
    cells = "".join(map(ods_cell, values))
    return f'<table:table-row table:number-rows-repeated="{repeated}">{cells}</table:table-row>'


def read_ods(rows):
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<a><table:table table:name="s">{rows}</table:table></a>')
    return read_rankings("t.ods")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("office:string-value='' calcext:value-type='error'><text:p>#REF!</text:p></", "#REF!"),
        ('table:formula="of:=1+1"></', BARE),
    ],
)
def test_an_error_cell_of_an_open_document(cell, message):
    error = f"<table:table-cell {cell}table:table-cell>"
    with pytest.raises(ValueError, match=f"line 2, column 'L2': .*{message}"):
        read_ods(ods_row("L1", "L2") + ods_row(1, error))


def test_merged_cells_of_an_open_document_fill_their_range():
    covered = "<table:covered-table-cell/>"
    rows = [
        ods_row("<table:table-cell/>", repeated=3),
        ods_row("site", "L1", "L2", "L3"),
        # pandas writes 0 for a span of one column.
        ods_row(ods_cell("N", rows_spanned=2, columns_spanned=0), 1, 2, 3),
        ods_row(covered, 3, 2, 1),
        ods_row("S", 1, ods_cell(2, columns_spanned=2), covered, repeated=2),
        ods_row("W", ods_cell(1, columns_repeated=2, rows_spanned=2), 2),
        ods_row("E", covered * 2, 3),
    ]
    data = read_ods("".join(rows))
    assert data.X.site.tolist() == list("NNSSWE")
    expected = [[1, 2, 3], [3, 2, 1], [1, 2, 2], [1, 2, 2], [1, 1, 2], [1, 1, 3]]
    assert data.Y.to_numpy().tolist() == expected


def test_damaged_spans_of_an_open_document_are_refused():
    head = ods_row("L1", "L2")
    with pytest.raises(ValueError, match="number of rows-spanned is no number"):
        read_ods(head + ods_row(ods_cell(1, rows_spanned="x"), 2))
    with pytest.raises(ValueError, match="with its merged cells, it holds"):
        read_ods(head + ods_row(ods_cell(1, columns_spanned=2), repeated=10**8))


def test_the_old_excel_format_shows_its_merged_cells_gaps_and_errors():
    # On the first sheet A2:A3 is merged and C3 is empty. On the second, C2 is an error.
    path = Path(__file__).with_name("merged_and_error.xls")
    data = read_rankings(path, sheet="Ranks")
    assert data.X.site.tolist() == ["N", "N"]
    assert data.Y.isna().to_numpy().tolist() == [[False, False], [False, True]]
    with pytest.raises(ValueError, match="line 2, column 'L2': '#DIV/0!' is not a number"):
        read_rankings(path, sheet="Error")


def test_a_calamine_that_is_too_old_is_named(monkeypatch):
    monkeypatch.delattr("python_calamine.CellError")
    with pytest.raises(ImportError, match="--upgrade python-calamine"):
        read(book(HEAD, [1, 1, 2]))


def test_a_merged_value_fills_its_range_but_a_title_stays_a_title():
    made = book(["Trial"], ["site", "L1", "L2", "L3"], ["N", 1, None, 2], [None, 2, 1, 3])
    for cells in ("A1:D1", "A3:A4", "B3:C3"):
        made.active.merge_cells(cells)
    data = read(made)
    assert data.X.site.tolist() == ["N", "N"]
    assert data.Y.to_numpy().tolist() == [[1, 1, 2], [2, 1, 3]]


def test_a_hidden_sheet_is_read_only_by_name():
    made = book(HEAD, [1, 1, 2])
    hidden = made.create_sheet("Old")
    hidden.sheet_state = "hidden"
    for row in (HEAD, [7, 2, 1]):
        hidden.append(row)
    assert (read(made).X.x[0], read(made, sheet="old").X.x[0]) == (1, 7)


def test_dates_and_long_durations():
    day, spans = datetime(2024, 3, 4, 9, 15), [timedelta(hours=50, seconds=1), timedelta(hours=2)]
    X = read(book(["day", *HEAD], *([day, span, 1, 2] for span in spans))).X
    assert (X.day[0].tz_localize(None), X.x.tolist()) == (day, spans)


def test_a_stray_value_in_a_far_corner_is_refused_unread():
    made = book(HEAD, [1, 1, 2])
    made.active["XFD1000000"] = 1
    with pytest.raises(ValueError, match="reaches to cell XFD1000000.*the limit is 500 MB"):
        read(made)


def with_sheet(made, title, *rows):
    sheet = made.create_sheet(title, 0)
    for row in rows:
        sheet.append(row)
    return sheet


def test_a_far_value_matters_only_on_a_sheet_that_may_be_read():
    made = book(HEAD, [1, 1, 2])
    other = with_sheet(made, "Old", ["note"])
    other["XFD1000000"] = 1
    assert len(read(made, sheet="Sheet").Y) == 1
    other.sheet_state = "hidden"
    made.active = 1
    assert len(read(made).Y) == 1
    with pytest.raises(ValueError, match="reaches to cell XFD1000000"):
        read(made, sheet="Old")


@pytest.mark.parametrize(
    "cell",
    [
        's="0"></c>',
        "><v/></c>",
        't="inlineStr"><is><t> </t></is></c>',
        't="str"><f>""</f><v></v></c>',
    ],
)
def test_a_far_cell_that_shows_nothing_is_no_part_of_the_table(cell):
    book(HEAD, [1, 1, 2]).save("t.xlsx")
    far_row = f'<row r="20000"><c r="AMJ20000" {cell}</row></sheetData>'
    rewrite(b"</sheetData>", far_row.encode())
    assert read_rankings("t.xlsx").Y.shape == (1, 2)


def test_a_long_table_far_down_its_sheet_is_read_whole():
    made = book(*[[]] * 300, [None, *HEAD], *([None, k, 1, 2] for k in range(250)))
    assert read(made).X.x.tolist() == list(range(250))


def test_a_chart_sheet_is_passed_over():
    made = book(HEAD, [1, 1, 2])
    chart = BarChart()
    chart.add_data(Reference(made.active, 1, 1, 3, 2))
    made.create_chartsheet("Chart", 0).add_chart(chart)
    assert read(made).Y.shape == (1, 2)
    with pytest.raises(ValueError, match="`sheet` must name a sheet with data, among 'Sheet'"):
        read(made, sheet="Chart")


def test_the_named_columns_choose_the_sheet():
    made = book([*HEAD, "order"], [1, 1, 2, "a>b"])
    with_sheet(made, "Read me", ["About this file"], ["Ranks are in L1 and L2."])
    assert read(made, drop="order").notes[0] == "sheet 'Sheet'"
    with_sheet(made, "Columns", ["name", "meaning"], ["order", "best first"], ["L1", 1], ["L2", 2])
    for options in ({"ranks": "l1..L2"}, {"scores": ["L1", "L2"]}, {"order": "order"}):
        assert read(made, **options).notes[0] == "sheet 'Sheet'"
    # A sheet with a fault is still one that may be meant.
    with_sheet(made, "2023", HEAD, [1, "oops", 2])
    with pytest.raises(ValueError, match="`sheet`.*among '2023', 'Sheet'.$"):
        read(made, ranks="L1,L2")


def test_damaged_copies():
    book(HEAD, [1, 1, 2]).save("t.xlsx")
    check_damaged_copies(Path("t.xlsx").read_bytes(), "t.xlsx", 60)


def test_classes_and_new_rows_find_their_sheet_by_its_columns():
    book = openpyxl.Workbook()
    book.active.append(["Version", "Year"])
    book.active.append([2, 2024])
    rows = book.create_sheet("Rows")
    for row in [["x", "z", "class"], [1, 2, "a"], [3, 4, "b"]]:
        rows.append(row)
    book.save("t.xlsx")
    data = read_classes("t.xlsx")
    assert read_features("t.xlsx", data)["x"].tolist() == [1, 3]

    new = book.create_sheet("New")
    new.append(["x", "z"])
    new.append([5, 6])
    book.save("t.xlsx")
    assert read_classes("t.xlsx", "class").y.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="`sheet` must name .* 'Rows', 'New'"):
        read_features("t.xlsx", data)
