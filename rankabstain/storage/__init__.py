"""Saved models: a file of checked fields, which runs no code.

docs/saving.md describes the format. What a released version wrote must always open, so a field may
be added with a default, but never renamed or given another meaning.
"""

from rankabstain.storage._file import Saved as _Saved
from rankabstain.storage._file import load, save
from rankabstain.storage._file import load_all as _load_all
from rankabstain.storage._file import save_all as _save_all

__all__ = ["load", "save"]
