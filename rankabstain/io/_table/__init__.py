"""From cut text to a sheet: named columns of text cells."""
