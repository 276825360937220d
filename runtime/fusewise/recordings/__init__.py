"""Recorded files to samples."""
