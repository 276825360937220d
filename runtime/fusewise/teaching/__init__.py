"""Lessons: labelled signal that a device keeps, and learns from in place."""
