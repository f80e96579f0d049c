"""Open a file, and choose a parser by its content."""

import codecs
from functools import cached_property

from rankabstain.io._formats.arff import is_arff, read_arff
from rankabstain.io._formats.blt import is_blt
from rankabstain.io._formats.delimited import read_delimited
from rankabstain.io._formats.records import is_json, is_parquet, read_json, read_parquet
from rankabstain.io._formats.workbook import (
    Worksheet,
    is_workbook,
    open_workbook,
    read_workbook,
    text_below_two_numbers,
)
from rankabstain.io._source import MOST_CHARACTERS, FilePath, decode, fault, read_bytes
from rankabstain.io._table.cells import TypedCells
from rankabstain.io._table.header import Hints
from rankabstain.io._table.sheet import Columns, Sheet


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
        self.path = path
        self._content = read_bytes(path)
        self._sheet_name = sheet
        self._header = header
        self._delimiter = delimiter
        self._decimal = decimal
        self._encoding = encoding
        self._day_first = day_first

    @cached_property
    def _text_and_encoding(self) -> tuple[str, str]:
        if is_workbook(self._content) or is_parquet(self._content):
            return "", "utf-8"
        return decode(self.path, self._content, self._encoding)

    @property
    def text(self) -> str:
        """The decoded content. It is empty for a workbook or a Parquet file."""
        return self._text_and_encoding[0]

    @cached_property
    def _worksheets(self) -> list[Worksheet]:
        return open_workbook(self.path, self._content, self._sheet_name)

    @property
    def blt_text(self) -> str | None:
        """The lines of a BLT file, which a spreadsheet may have saved. None for any other file."""
        # Whoever says where the header is has a table.
        if self._header is not None:
            return None
        text = self.text
        if is_workbook(self._content):
            text = text_below_two_numbers(self._worksheets)
        if is_blt(self.path, text):
            return text
        return None

    @property
    def notes(self) -> tuple[str, ...]:
        """Names any encoding but UTF-8, since a wrong one garbles names without an error."""
        encoding = self._text_and_encoding[1]
        if codecs.lookup(encoding).name.startswith("utf-8"):
            return ()
        return (f"decoded as {encoding}",)

    def table(
        self,
        order: str | None = None,
        choices: Columns = None,
        columns: Columns = None,
        any_column: bool = False,
    ) -> Sheet:
        """The file's table.

        The options `order` and `choices` help to find it among other rows, and the `columns` that
        it should have help to find it among other sheets. With `any_column`, no other sheet may
        have even one of them.
        """
        sheet = self._parse(Hints(self._header, order, choices, columns, any_column))
        sheet.day_first = self._day_first
        sheet.notes = [*self.notes, *sheet.notes]
        for column, cells in sheet.cells.items():
            if not isinstance(cells, TypedCells):
                _check_text(sheet, column)
        return sheet

    def _parse(self, hints: Hints) -> Sheet:
        """The sheet, from the parser that the content calls for."""
        # These three formats fix their own decimal mark.
        if is_arff(self.text):
            return read_arff(self.path, self.text)
        if is_parquet(self._content):
            return read_parquet(self.path, self._content)
        if is_json(self.text):
            return read_json(self.path, self.text)

        if is_workbook(self._content):
            if self._decimal == ",":
                cause = "`decimal` cannot be ',' in a workbook; store its text cells as numbers."
                raise fault(self.path, cause)
            sheet = read_workbook(self.path, self._worksheets, hints)
        else:
            sheet = read_delimited(self.path, self.text, self._delimiter, hints)
        sheet.decimal = self._decimal
        return sheet


def _check_text(sheet: Sheet, column: str) -> None:
    """Refuse a cell that is too long, or that holds the NUL with which cells are joined."""
    cells = sheet.cells[column]
    if len(cells.joined) > MOST_CHARACTERS:
        longest = max(cells.distinct, key=len)
        if len(longest) > MOST_CHARACTERS:
            cause = f"a cell has more than {MOST_CHARACTERS:,} characters, which is the limit."
            raise sheet.fault(cause, cells.index(longest), column)
    # Decoding has refused a NUL in the file itself, but JSON and Parquet can bring one in.
    if cells.joined.count("\0") >= len(cells.distinct):
        cell = next(cell for cell in cells.distinct if "\0" in cell)
        raise sheet.cell_fault(column, cell, "holds a NUL character, so it is not text.")
