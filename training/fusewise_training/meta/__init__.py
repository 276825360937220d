"""Signatures, meta-datasets and recommenders."""
