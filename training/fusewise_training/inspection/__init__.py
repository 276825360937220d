"""Looking at a folder of recordings before training on it."""
