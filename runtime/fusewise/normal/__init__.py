"""A model of normal operation, and how far a signal is from it. Training and lessons both fit it."""
