"""Rankers that score each label by what is known of it, and so can rank labels never seen."""
