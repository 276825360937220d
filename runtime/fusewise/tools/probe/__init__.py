"""Finding out what a source or a file holds, and writing a first config for it."""
