"""From files to data, with a line that says how each file was understood."""
