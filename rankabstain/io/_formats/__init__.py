"""A file for each format.

`file.File` opens a path, and chooses among the formats that hold a table: `delimited`, `workbook`,
`arff` and `records`. `preflib` and `blt`, which share `ballots`, and `libsvm` hold none.
`aslib` is a folder of several.
"""
