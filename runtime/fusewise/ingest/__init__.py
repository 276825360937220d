"""Text to samples: one grammar, one set of units and one clock, for streams and files alike."""
