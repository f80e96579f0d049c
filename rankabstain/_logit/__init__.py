"""Plackett-Luce regression: the fit of scores that are linear in some terms, with its errors."""
