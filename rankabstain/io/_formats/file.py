"""Choose a parser by a file's content."""

import codecs
from functools import cached_property
from typing import Any

from rankabstain.io._formats.arff import is_arff, read_arff
from rankabstain.io._formats.delimited import read_delimited
from rankabstain.io._formats.records import PARQUET, is_json, read_json, read_parquet
from rankabstain.io._formats.workbook import read_workbook
from rankabstain.io._source import MOST_CHARACTERS, TOO_LONG, FilePath, decode, fault, read_bytes
from rankabstain.io._table.columns import table
from rankabstain.io._table.header import Hints, find_header, row_that_names
from rankabstain.io._table.sheet import Columns, Sheet

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class File:
    """A file that has been read once, with the options that say how it is written."""

    def __init__(
        self,
        path: FilePath,
        *,
        sheet: str | None = None,
        header: int | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        day_first: bool | None = None,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise fault(path, f"the option `decimal` must be '.' or ',', got {decimal!r}.")
        if day_first not in (None, True, False):
            raise fault(path, f"the option `day_first` must be True or False, got {day_first!r}.")
        self.path, self._content = path, read_bytes(path)
        self._sheet, self._header, self._delimiter = sheet, header, delimiter
        self._decimal, self._encoding, self._day_first = decimal, encoding, day_first
        self._is_workbook = self._content.startswith(_WORKBOOKS)
        # A table may begin with a column named PAR10, but Parquet's next bytes are not text.
        self._is_parquet = self._content.startswith(PARQUET) and b"\0" in self._content[:1000]

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        if self._is_workbook or self._is_parquet:
            return "", "utf-8"
        return decode(self.path, self._content, self._encoding)

    @property
    def text(self) -> str:
        """Empty for a workbook or a Parquet file."""
        return self._decoded[0]

    @property
    def notes(self) -> tuple[str, ...]:
        """Names any encoding but UTF-8, since a wrong one garbles names without an error."""
        encoding = self._decoded[1]
        if codecs.lookup(encoding).name.startswith("utf-8"):
            return ()
        return (f"decoded as {encoding}",)

    def table(self, header: Any = None, order: str | None = None, choices: Columns = None) -> Sheet:
        sheet = self._parse(Hints(self._header if header is None else header, order, choices))
        sheet.day_first = self._day_first
        sheet.notes[:0] = self.notes
        for column, cells in sheet.cells.items():
            if len(cells.joined) > MOST_CHARACTERS:
                longest = max(cells.distinct, key=len)
                if len(longest) > MOST_CHARACTERS:
                    raise sheet.fault(TOO_LONG, cells.index(longest), column)
            # Only JSON and Parquet can bring one in.
            if cells.joined.count("\0") >= len(cells.distinct):
                cell = next(cell for cell in cells.distinct if "\0" in cell)
                raise sheet.cell_fault(column, cell, "holds a NUL character, so it is not text.")
        return sheet

    def _parse(self, hints: Hints) -> Sheet:
        if is_arff(self.text):
            return read_arff(self.path, self.text)
        if self._is_parquet:
            return read_parquet(self.path, self._content)
        if is_json(self.text):
            return read_json(self.path, self.text)
        if self._is_workbook:
            if self._decimal == ",":
                cause = "`decimal` cannot be ',' in a workbook; store its text cells as numbers."
                raise fault(self.path, cause)
            sheet = read_workbook(self.path, self._content, self._sheet, hints)
        else:
            grid, delimiter = read_delimited(self.path, self.text, self._delimiter)
            named = None if self._delimiter else row_that_names(grid, hints.order)
            if named is not None and grid.widths[named] == 1 and delimiter != "\t":
                # The file has one column, so what looked like a delimiter separates the labels.
                grid, delimiter = read_delimited(self.path, self.text, "\t")
            sheet = table(self.path, grid, *find_header(self.path, grid, hints), hints)
            sheet.delimiter = delimiter
        sheet.decimal = self._decimal
        return sheet
