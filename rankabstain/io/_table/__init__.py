"""From text to a sheet, without yet asking what the cells mean.

`cut` splits text into rows of cells, and a `Grid` holds them. `header` finds the row of names in
a grid, and `columns` makes a `Sheet` of the rows below it: a `Cells` for each named column.
"""
