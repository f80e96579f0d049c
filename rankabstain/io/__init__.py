"""Read rankings, classes and features from the files that people have."""

from rankabstain.io._classes import read_classes
from rankabstain.io._data import ClassData, RankingData
from rankabstain.io._features import read_features
from rankabstain.io._rankings import read_rankings

__all__ = ["ClassData", "RankingData", "read_classes", "read_features", "read_rankings"]
