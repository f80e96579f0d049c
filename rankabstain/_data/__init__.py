"""Checked inputs: arguments, tables, and the targets Y in the forms that kernels read.

Start with targets.py, and then chains.py. The other forms of target are in preferences.py,
matches.py and costs.py, and target_checks.py makes targets of a user's Y. The checks of single
arguments are in validation.py.
"""
