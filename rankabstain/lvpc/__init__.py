"""Learning valued preferences for classification: conflict and ignorance, told apart."""

from rankabstain._structure import DECOMPOSITIONS as _DECOMPOSITIONS
from rankabstain._structure import PreferenceStructure
from rankabstain.lvpc._classifier import LVPCClassifier
from rankabstain.lvpc._ensemble import PairEnsembles as _PairEnsembles
from rankabstain.lvpc._ensemble import _OneWay, _Perceptrons
from rankabstain.lvpc._ranker import LVPCRanker
from rankabstain.lvpc._reject import RejectingClassifier

__all__ = ["LVPCClassifier", "LVPCRanker", "PreferenceStructure", "RejectingClassifier"]
