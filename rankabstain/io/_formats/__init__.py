"""A file for each format. `file` chooses among those that hold a table."""
