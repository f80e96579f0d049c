"""Learning valued preferences for classification: conflict and ignorance, told apart."""

from rankabstain.lvpc._classifier import LVPCClassifier
from rankabstain.lvpc._ranker import LVPCRanker
from rankabstain.lvpc._reject import RejectingClassifier
from rankabstain.lvpc._structure import PreferenceStructure

__all__ = ["LVPCClassifier", "LVPCRanker", "PreferenceStructure", "RejectingClassifier"]
