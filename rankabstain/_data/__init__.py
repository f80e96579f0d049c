"""Checked inputs: arguments, tables, and the targets Y in the forms that kernels read."""
