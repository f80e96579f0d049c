"""From options and data to a fitted model, and from a saved file to the same."""
