"""A file for each command, which is imported only when that command runs.

The file has the command's name and a function ``run(args)``. That may return an exit status, and
reports a user's mistake by raising a ValueError. The command's summary, examples and options are
its entry in `_arguments/parser.py`.
"""
