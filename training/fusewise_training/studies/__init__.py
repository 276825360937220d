"""Reruns of the two papers on public data."""
