"""A file for each format.

`file.File` opens a path, and chooses among the formats that hold a table: `delimited`, `workbook`,
`arff` and `records`. `preflib` and `libsvm` hold none, and `aslib` is a folder of several.
"""
