"""What the cells of a sheet mean: numbers, dates, labels, orders, marks and summaries."""
