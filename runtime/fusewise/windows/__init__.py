"""Samples to windows, on the device and in training alike."""
