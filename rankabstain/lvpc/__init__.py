"""Learning valued preferences for classification: conflict and ignorance, told apart."""

from rankabstain._structure import PreferenceStructure
from rankabstain.lvpc._classifier import LVPCClassifier
from rankabstain.lvpc._ranker import LVPCRanker
from rankabstain.lvpc._reject import RejectingClassifier

__all__ = ["LVPCClassifier", "LVPCRanker", "PreferenceStructure", "RejectingClassifier"]
