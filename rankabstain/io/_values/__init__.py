"""What the cells of a sheet mean.

Single columns are read by `numbers`, `times` and `places`. On those rest `features` and `roles`,
for the columns beside the target, and `measures`, for ranks and scores. Columns of names are read
by `labels`, `lists`, `separators` and `orders`. `summaries` finds the totals and averages that are
no data, and `sentences` the free text that must not be taken for any of these.
"""
