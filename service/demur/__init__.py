"""Demur: serve classifiers that know when to hand a case to a person."""
