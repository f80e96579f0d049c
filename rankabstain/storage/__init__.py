"""Saved models: an explicit schema for each kind of part, in a file that runs no code.

docs/saving.md describes the format. What a released version wrote must always open, so a field may
be added with a default, but never renamed or given another meaning.
"""

# Importing these files lists their kinds.
from rankabstain.storage import (
    _scikit_learn,
)
from rankabstain.storage._file import Saved as _Saved
from rankabstain.storage._file import load, save
from rankabstain.storage._file import load_all as _load_all
from rankabstain.storage._file import save_all as _save_all

__all__ = ["load", "save"]
