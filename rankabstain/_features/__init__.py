"""The table of features X: checked and converted once, and then passed inward."""
