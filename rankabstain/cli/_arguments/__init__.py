"""The commands and their options. No file here imports numpy, so that help comes at once."""
