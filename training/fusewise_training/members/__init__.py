"""Classifiers over views of the features."""
