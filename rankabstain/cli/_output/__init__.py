"""What the commands print and write: notes, tables, graphs and the report."""
