"""Read rankings, classes and features from the files that people have."""

from rankabstain.io._classes import read_classes
from rankabstain.io._data import ClassData, RankingData
from rankabstain.io._features import read_features
from rankabstain.io._features import read_like as _read_like
from rankabstain.io._label_features import read_labels_like as _read_labels_like
from rankabstain.io._rankings import read_rankings
from rankabstain.io._source import NoRankings as _NoRankings
from rankabstain.io._source import counted as _counted

__all__ = ["ClassData", "RankingData", "read_classes", "read_features", "read_rankings"]
