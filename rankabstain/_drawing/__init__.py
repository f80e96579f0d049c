"""The Hasse layout and the style of all pictures. Only its modules load matplotlib."""
