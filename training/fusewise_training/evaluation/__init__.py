"""Measuring architectures and bundles."""
